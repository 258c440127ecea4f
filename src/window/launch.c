/* Holds a launched program at each system call until its edges are armed. That leaves no trap in
 * it, so if we die it simply goes on. The tracer is a thread of its own, whose end releases a
 * program that is blocked without waking it. */
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "image/program_files.h"
#include "process/access.h"
#include "window/watch.h"

/* A script or a plug-in host that takes longer to reach the edges is watched like any other. */
#define LONGEST_HOLD_NS (5 * NS_PER_S)
#define POLL_NS (200 * NS_PER_US)
enum { MOST_STOPS = 20000, SYSCALL_STOP = SIGTRAP | 0x80 };

typedef struct {
	WindowWatch *watch;
	pid_t pid, tracer;
	sem_t seized;
	int64_t deadline_ns;
	bool has_execed, is_in_exec;
	bool is_loading; /* the dynamic loader has yet to map the libraries */
	bool ended; /* by us, with watch->error as the reason */
} Hold;

typedef enum { HOLD_ON, LET_GO } Decision;

static char *executable_link(const Hold *hold)
{
	return g_strdup_printf("/proc/%d/exe", hold->pid);
}

static bool is_wrapper(const Hold *hold)
{
	static const char *const wrappers[] = { "sh",	   "dash",    "bash",	"zsh",	  "ksh",
						"busybox", "env",     "nice",	"ionice", "nohup",
						"setsid",  "setpriv", "stdbuf", "chrt",	  "taskset",
						"numactl", "timeout", "time",	NULL };
	g_autofree char *link = executable_link(hold);
	g_autofree char *path = g_file_read_link(link, NULL);
	return path && g_strv_contains(wrappers, strrchr(path, '/') + 1);
}

static bool has_loader(const Hold *hold)
{
	g_autofree char *link = executable_link(hold);
	g_autoptr(Image) image = image_open_path(link, NULL);
	g_autofree char *loader = image ? image_loader(image) : NULL;
	return loader;
}

/* A wrapper has the C library's functions too, but the user means the program that it runs. */
static gboolean can_open_windows(void *pid, void *data, void *context)
{
	const ArmedProcess *process = data;
	const Hold *hold = context;
	const EdgeSite *site = window_sites_with_role(process, ROLE_BEGIN | ROLE_ENTRY);
	if (!site || !process->searched->len)
		return false;
	return site->code.image == g_array_index(process->searched, LoadedImage, 0).image ||
	       process->pid != hold->pid || !is_wrapper(hold);
}

static Decision arm_and_decide(Hold *hold)
{
	WindowWatch *watch = hold->watch;
	if (hold->is_loading || hold->is_in_exec || !hold->has_execed)
		return HOLD_ON;
	window_watch_drain(watch);
	bool done = watch->error || !watch->held_pid ||
		    g_hash_table_find(watch->processes, can_open_windows, hold);
	return done ? LET_GO : HOLD_ON;
}

/* The program is in place, and none of its code has run. */
static Decision on_loaded(Hold *hold)
{
	WindowWatch *watch = hold->watch;
	hold->is_loading = false;
	Decision decision = arm_and_decide(hold);
	const ArmedProcess *process = armed_process(watch, hold->pid);
	if (process && !watch->error && !is_wrapper(hold) &&
	    window_names_are_hopeless(watch->arming.names, process->searched))
		window_names_check(watch->arming.names, &watch->error);
	if (!watch->error)
		return decision;
	hold->ended = kill(hold->pid, SIGKILL) == 0;
	return LET_GO;
}

/* Under a tracer, such a program would run without its privilege. */
static bool gains_privilege(const Hold *hold, uint64_t path_address)
{
	char name[PATH_MAX + 1] = "";
	size_t first = MIN(-path_address % getpagesize() ?: PATH_MAX, PATH_MAX);
	struct iovec into = { name, PATH_MAX };
	struct iovec from[] = { { (void *)path_address, first },
				{ (void *)(path_address + first), PATH_MAX - first } };
	if (process_vm_readv(hold->pid, &into, 1, from, G_N_ELEMENTS(from), 0) <= 0)
		return true;
	g_autofree char *path =
		g_strdup_printf("/proc/%d/%s/%s", hold->pid, name[0] == '/' ? "root" : "cwd", name);
	return program_gains_privilege(path);
}

/* Under a tracer, even an ignored signal does to a call what a stop would. After a timeout has been
 * set, that may be any call. */
static bool minds_a_tracer(long number, const uint64_t *arguments)
{
	const SyscallTraits *traits = syscall_traits(number);
	bool is_small =
		traits->shape == SHAPE_BUFFER && arguments[traits->length - FIRST] <= PIPE_BUF;
	return traits->effect == EFFECT_FAILS || traits->effect == EFFECT_DENIED ||
	       traits->changes == CHANGES_TIMEOUTS || traits->changes == CHANGES_LIFE ||
	       (traits->writes && traits->shape && !is_small);
}

static Decision on_syscall(Hold *hold)
{
	struct __ptrace_syscall_info call = { 0 };
	if (ptrace(PTRACE_GET_SYSCALL_INFO, hold->pid, sizeof call, &call) <= 0 ||
	    call.arch != MACHINE_IN_PTRACE)
		return LET_GO;
	hold->is_in_exec = call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr == SYS_execve;
	if (call.op != PTRACE_SYSCALL_INFO_ENTRY)
		return arm_and_decide(hold);
	if (syscall_follows_loading((long)call.entry.nr, call.entry.args[0]))
		return hold->is_loading ? on_loaded(hold) : HOLD_ON;
	switch (call.entry.nr) {
	case SYS_execve:
		return gains_privilege(hold, call.entry.args[0]) ? LET_GO : HOLD_ON;
	case SYS_sendto: /* before an exec, it tells launch_release that it failed */
		return hold->has_execed ? HOLD_ON : LET_GO;
	default:
		return minds_a_tracer((long)call.entry.nr, call.entry.args) ? LET_GO : HOLD_ON;
	}
}

static Decision on_stop(Hold *hold, int status, int *signal_to_pass)
{
	int event = status >> 8;
	if (status == SYSCALL_STOP)
		return on_syscall(hold);
	if (event == PTRACE_EVENT_EXEC) {
		hold->has_execed = true;
		hold->is_in_exec = false;
		hold->is_loading = has_loader(hold);
		return hold->is_loading ? HOLD_ON : on_loaded(hold);
	}
	if (!event)
		*signal_to_pass = status;
	bool is_job_control = event && (status & 0xff) != SIGTRAP;
	return is_job_control ? LET_GO : HOLD_ON;
}

/* Takes nothing from the kernel, so a signal is not lost if we die, and the exit is left to reap.
 */
static bool wait_for_stop(Hold *hold, int *status)
{
	for (int64_t began_ns = now_ns(); now_ns() < hold->deadline_ns;) {
		siginfo_t change = { 0 };
		if (waitid(P_PID, hold->pid, &change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT))
			return false;
		*status = change.si_status;
		if (change.si_pid)
			return change.si_code == CLD_TRAPPED;
		if (arm_and_decide(hold) == LET_GO)
			return false;
		if (now_ns() < began_ns + POLL_NS / 4)
			continue;
		sleep_until(now_ns() + CLAMP(now_ns() - began_ns, 0, POLL_NS));
	}
	return false;
}

static void *hold_program(void *data)
{
	Hold *hold = data;
	hold->tracer = gettid();
	bool seized =
		!ptrace(PTRACE_SEIZE, hold->pid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC) &&
		!ptrace(PTRACE_INTERRUPT, hold->pid, 0, 0);
	sem_post(&hold->seized);
	int status;
	for (int stops = 0; seized && wait_for_stop(hold, &status); stops++) {
		int signal_to_pass = 0;
		bool goes = on_stop(hold, status, &signal_to_pass) == LET_GO || stops == MOST_STOPS;
		if (ptrace(goes ? PTRACE_DETACH : PTRACE_SYSCALL, hold->pid, 0, signal_to_pass) ||
		    goes)
			break;
	}
	return NULL;
}

static GThread *start_holding(Hold *hold)
{
	sigset_t all, before;
	sigfillset(&all);
	sem_init(&hold->seized, 0, 0);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	GThread *thread = g_thread_new("hold", hold_program, hold);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	TEMP_FAILURE_RETRY(sem_wait(&hold->seized));
	return thread;
}

static void finish_holding(Hold *hold, GThread *thread)
{
	g_thread_join(thread);
	sem_destroy(&hold->seized);
	/* The kernel lets go of what a thread traces a moment after it can be joined. */
	for (int64_t until_ns = now_ns() + NS_PER_S;
	     tgkill(getpid(), hold->tracer, 0) == 0 && now_ns() < until_ns;)
		sched_yield();
	hold->watch->held_pid = 0;
}

bool window_watch_launch(WindowWatch *watch, Launch *launch, GError **error)
{
	if (!window_watch_adopt(watch, launch->pid, error))
		return false;
	watch->held_pid = launch->pid;
	Hold hold = { watch, launch->pid, .deadline_ns = now_ns() + LONGEST_HOLD_NS };
	GThread *thread = start_holding(&hold);
	bool released = launch_release(launch, error);
	finish_holding(&hold, thread);
	window_watch_start_counting(watch);
	if (!released || !hold.ended)
		return released;
	while (!launch_has_exited(launch))
		sleep_until(now_ns() + POLL_NS);
	return fail(error, "%s (%s was ended before its main function ran)", watch->error->message,
		    launch->program);
}
