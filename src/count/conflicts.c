/* The system calls that would go wrong, or make the program go wrong, while it is counted. The
 * program is let go before it makes one. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "count/tracer.h"
#include "process/access.h"

enum { ENABLE_SHADOW_STACK = 0x5001 };

bool may_conflict(long number)
{
	return number == SYS_mprotect || number == SYS_pkey_mprotect || number == SYS_execve ||
	       number == SYS_execveat || number == SYS_ptrace || number == SYS_clone ||
	       number == SYS_arch_prctl;
}

bool would_lose_privilege(pid_t pid, pid_t tid, const char *path)
{
	g_auto(Task) task = task_of(pid, tid);
	return path && program_gains_privilege(path) && tracing_withholds_privilege(&task);
}

static bool overlap(Range a, Range b)
{
	return a.address < range_end(b) && b.address < range_end(a);
}

static bool has_chosen_code(const TrappedSpace *space, Range pages)
{
	pages.size = (pages.size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
	for_each (PlanPlacement, placement, space->placements) {
		if (!overlap(pages, placement->code))
			continue;
		for_each (PlannedFunction, function, placement->plan->functions)
			if (overlap(pages, (Range){ function->code.address + placement->bias,
						    function->code.size }))
				return true;
	}
	return false;
}

/* With an empty name, as fexecve gives, the descriptor is the program's own. */
static bool runs_privileged(const Tracee *tracee, int folder, uint64_t name_address)
{
	char name[PATH_MAX + 1] = ""; /* it may be cut */
	trapped_space_read(tracee->process->space, name_address, name, PATH_MAX);
	g_autofree char *start = name[0] == '/'	      ? g_strdup("root")
				 : folder == AT_FDCWD ? g_strdup("cwd")
						      : g_strdup_printf("fd/%d", folder);
	g_autofree char *path =
		g_strdup_printf("/proc/%d/%s%s%s", tracee->tid, start, *name ? "/" : "", name);
	return (*name || folder != AT_FDCWD) &&
	       would_lose_privilege(tracee->process->pid, tracee->tid, path);
}

static bool traces_our_tracee(const Counter *counter, const uint64_t *arguments)
{
	bool attaches = arguments[0] == PTRACE_ATTACH || arguments[0] == PTRACE_SEIZE;
	return arguments[0] == PTRACE_TRACEME ||
	       (attaches && g_hash_table_contains(counter->tracees, GINT_TO_POINTER(arguments[1])));
}

const char *conflict_of(const Counter *counter, const Tracee *tracee, const Syscall *call)
{
	static const char run_setuid[] = "run a setuid program";
	const uint64_t *arguments = call->arguments;
	switch (call->number) {
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		return arguments[2] & PROT_WRITE &&
				       has_chosen_code(tracee->process->space,
						       (Range){ arguments[0], arguments[1] })
			       ? "make chosen code writable"
			       : NULL;
	case SYS_execve:
		return runs_privileged(tracee, AT_FDCWD, arguments[0]) ? run_setuid : NULL;
	case SYS_execveat:
		return runs_privileged(tracee, (int)arguments[0], arguments[1]) ? run_setuid : NULL;
	case SYS_ptrace:
		return traces_our_tracee(counter, arguments) ? "use ptrace on itself" : NULL;
	case SYS_clone:
		return arguments[0] & CLONE_UNTRACED
			       ? "start a thread that cannot be traced, as leak checkers do"
			       : NULL;
	case SYS_arch_prctl:
		return arguments[0] == ENABLE_SHADOW_STACK ? "use a shadow stack" : NULL;
	default:
		return NULL;
	}
}
