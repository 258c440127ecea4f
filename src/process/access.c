#include "process/access.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

char *explain_denial(const AccessFacts *facts)
{
	if (facts->yama_scope >= 3)
		return g_strdup("Yama forbids all tracing until the next boot "
				"(kernel.yama.ptrace_scope is 3)");
	if (facts->we_have_ptrace_capability)
		return g_strdup(
			"it is outside our user namespace, or a security module (SELinux, "
			"AppArmor) forbids it; run stackshot from the host, or check the audit log");
	if (facts->we_are_root)
		return g_strdup("we are root but lack CAP_SYS_PTRACE, as in a container; start it "
				"with --cap-add SYS_PTRACE, or run stackshot from the host");
	if (!facts->same_user)
		return g_strdup_printf("it belongs to another user (uid %u); run stackshot as that "
				       "user or with sudo",
				       facts->owner);
	if (!facts->dumpable || facts->has_more_capabilities)
		return g_strdup("it is not dumpable, or has privileges that we lack (setuid, file "
				"capabilities or a change of user); run stackshot with sudo");
	if (facts->yama_scope == 2)
		return g_strdup("Yama lets only root trace (kernel.yama.ptrace_scope is 2); run "
				"stackshot with sudo");
	if (facts->yama_scope == 1)
		return g_strdup(
			"Yama lets only its ancestors look (kernel.yama.ptrace_scope is 1); "
			"launch it with -c, or run stackshot with sudo");
	return g_strdup(
		"it runs in another group or user namespace, or a security module (SELinux, "
		"AppArmor) forbids it; run stackshot with sudo");
}

static uint64_t our_capabilities(void)
{
	g_auto(Task) self = task_of(getpid(), gettid());
	uint64_t capabilities = 0;
	task_read_status(&self, "CapEff", 16, &capabilities);
	return capabilities;
}

bool we_have_ptrace_capability(void)
{
	return our_capabilities() >> CAP_SYS_PTRACE & 1;
}

bool program_gains_privilege(const char *path)
{
	struct stat file;
	return stat(path, &file) == 0 && (file.st_mode & (S_ISUID | S_ISGID) ||
					  getxattr(path, "security.capability", NULL, 0) > 0);
}

bool tracing_withholds_privilege(Task *task)
{
	uint64_t gains_nothing = 0;
	task_read_status(task, "NoNewPrivs", 10, &gains_nothing);
	/* We have every capability in a user namespace that a thread which we can trace has
	 * entered. */
	return !gains_nothing && !we_have_ptrace_capability() &&
	       task_user_namespace(task) != NAMESPACE_OTHER;
}

bool task_was_refused(Task *task, int reason)
{
	TaskStat stat;
	return (reason == EACCES || reason == EPERM) && task_read_stat(task, &stat) &&
	       !stat.has_no_user_stack;
}

char *task_explain_denial(Task *task)
{
	uint64_t theirs = 0, owner = 0;
	task_read_status(task, "CapPrm", 16, &theirs);
	task_read_status(task, "Uid", 10, &owner);
	g_autofree char *yama = NULL, *memory = task_path(task, "mem");
	g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &yama, NULL, NULL);
	struct stat status;
	return explain_denial(&(AccessFacts){
		.we_are_root = geteuid() == 0,
		.we_have_ptrace_capability = we_have_ptrace_capability(),
		.same_user = owner == geteuid(),
		/* The kernel hands the files of a process that is not dumpable to root. */
		.dumpable = stat(memory, &status) == 0 && status.st_uid == owner,
		.has_more_capabilities = theirs & ~our_capabilities(),
		.owner = (uid_t)owner,
		.yama_scope = yama ? atoi(yama) : 0,
	});
}

static bool ptrace_is_filtered(void)
{
	/* There is no process 0, so only a filter would answer anything else. */
	return ptrace(PTRACE_SEIZE, 0, 0, 0) && errno != ESRCH;
}

char *task_explain_refused_pause(Task *task, bool *is_traced)
{
	uint64_t tracer = 0;
	*is_traced = task_read_status(task, "TracerPid", 10, &tracer) && tracer;
	/* A thread of ours that is ending lets go in a moment. */
	if (*is_traced && tgkill(getpid(), (pid_t)tracer, 0) == 0)
		return NULL;
	if (*is_traced) {
		g_auto(Task) other = task_of((pid_t)tracer, (pid_t)tracer);
		TaskStat stat;
		return g_strdup_printf("it is already traced by %s (pid %d)",
				       task_read_stat(&other, &stat) ? stat.name
								     : "another program",
				       (pid_t)tracer);
	}
	if (ptrace_is_filtered())
		return g_strdup("a seccomp filter forbids ptrace; allow it (in Docker, --cap-add "
				"SYS_PTRACE)");
	SyscallLine line;
	bool denied = !task_read_syscall(task, &line) && task_was_refused(task, errno);
	return denied ? task_explain_denial(task) : NULL;
}

bool task_is_32_bit(const Task *task)
{
	g_autofree char *path = task_path(task, "exe");
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	unsigned char header[EI_NIDENT];
	return fd >= 0 && read(fd, header, sizeof header) == sizeof header &&
	       header[EI_CLASS] == ELFCLASS32;
}

bool check_gentle_sampling(GError **error)
{
	g_auto(Task) self = task_of(getpid(), gettid());
	TaskStat stat;
	Schedstat schedstat;
	SyscallLine line;
	const char *missing = NULL;
	if (!task_read_stat(&self, &stat))
		return fail(error, "/proc is not mounted for this pid namespace; mount it "
				   "(mount -t proc proc /proc)");
	if (!task_read_schedstat(&self, &schedstat) ||
	    (!schedstat.run_ns && !schedstat.times_scheduled))
		missing = "schedstat";
	else if (!task_read_syscall(&self, &line) && errno != EACCES)
		missing = "syscall";
	return !missing || fail(error,
				"this kernel or sandbox gives no /proc/PID/%s, which it takes "
				"to read a thread without waking it; use --pause-all",
				missing);
}

static bool check_live_thread(Task *task, bool gently, GError **error)
{
	g_autofree char *memory = task_path(task, "mem");
	auto_close int fd = open(memory, O_RDONLY | O_CLOEXEC);
	SyscallLine line;
	if ((fd < 0 || (gently && !task_read_syscall(task, &line))) &&
	    task_was_refused(task, errno)) {
		g_autofree char *cause = task_explain_denial(task);
		return fail(error, "no permission to sample process %d: %s", task->pid, cause);
	}
	return !task_is_32_bit(task) ||
	       fail(error,
		    "process %d is a 32-bit program, and only 64-bit ones can be sampled; "
		    "use gdb or eu-stack for it",
		    task->pid);
}

bool check_target(pid_t *pid, bool gently, GError **error)
{
	g_auto(Task) named = task_of(*pid, *pid);
	uint64_t leader;
	if (!task_read_status(&named, "Tgid", 10, &leader))
		return kill(*pid, 0) && errno == EPERM
			       ? fail(error,
				      "no permission to sample process %d: it belongs to another user; run stackshot with sudo",
				      *pid)
			       : fail(error, "no such process: %d; find the id with pidof or ps",
				      *pid);
	*pid = (pid_t)leader;
	if (*pid == getpid())
		return fail(error, "process %d is stackshot itself; give the target's pid", *pid);

	g_autoptr(GArray) tids = list_threads(*pid);
	for (guint i = 0; i < tids->len; i++) {
		g_auto(Task) task = task_of(*pid, g_array_index(tids, pid_t, i));
		TaskStat stat;
		if (!task_read_stat(&task, &stat) || strchr("ZX", stat.state))
			continue;
		if (stat.is_kernel_thread)
			return fail(error,
				    "process %d (%s) is a kernel thread, with no user stack; "
				    "use perf for it",
				    *pid, stat.name);
		if (!stat.has_no_user_stack)
			return check_live_thread(&task, gently, error);
	}
	return fail(error,
		    "process %d has exited and is a zombie; sample its parent, which has "
		    "not waited for it",
		    *pid);
}
