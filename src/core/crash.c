#include "core/crash.h"

#include <elf.h>
#include <inttypes.h>

/* A frame may be this large, and so reach this far past the end of its stack. */
enum { OVERFLOW_REACH_BYTES = 64 << 10 };
/* By a red zone, or by an instruction that stores before it moves sp. */
enum { REACH_BELOW_SP_BYTES = 1024 };

const char *crash_signal_name(const CoreFile *core)
{
	static const char *const names[] = {
		[SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",   [SIGTRAP] = "SIGTRAP",
		[SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
		[SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU", [SIGXFSZ] = "SIGXFSZ",
		[SIGSYS] = "SIGSYS",
	};
	return (unsigned)core->signal < G_N_ELEMENTS(names) ? names[core->signal] : NULL;
}

/* The address is near sp, and just below writable memory. */
static bool is_stack_overflow(const CoreFile *core, uint64_t address)
{
	uint64_t sp = registers_sp(&g_array_index(core->threads, CoreThread, 0).registers);
	const CoreSegment *above = core_segment_at(core, address + OVERFLOW_REACH_BYTES);
	return address + REACH_BELOW_SP_BYTES - sp < OVERFLOW_REACH_BYTES && above &&
	       above->flags & PF_W && above->start > address;
}

static char *explain_fault(const CoreFile *core, int code, uint64_t address)
{
	if (code == SI_KERNEL)
		return g_strdup("an impossible address, or a misaligned or forbidden instruction");
	if (core->signal == SIGBUS)
		return g_strdup_printf("nothing is behind address 0x%" PRIx64
				       ", as when a mapped file has shrunk",
				       address);
	if (address == registers_pc(&g_array_index(core->threads, CoreThread, 0).registers))
		return g_strdup_printf("it called or jumped to 0x%" PRIx64 ", which is no code",
				       address);
	if (is_stack_overflow(core, address))
		return g_strdup("its stack overflowed");
	return g_strdup_printf("address 0x%" PRIx64 " %s", address,
			       code == SEGV_MAPERR ? "is not mapped" : "is protected");
}

char *crash_cause(const CoreFile *core)
{
	const siginfo_t *details = &core->signal_details;
	int code = details->si_code;
	if (!crash_signal_name(core) || details->si_signo != core->signal)
		return NULL;
	if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE)
		return details->si_pid == core->pid ? g_strdup("raised by the program itself")
		       : details->si_pid ? g_strdup_printf("sent by pid %d", details->si_pid)
					 : g_strdup("sent from outside");
	if (core->signal == SIGSEGV || core->signal == SIGBUS)
		return explain_fault(core, code, (uintptr_t)details->si_addr);
	if (core->signal == SIGFPE && code == FPE_INTDIV)
		return g_strdup("an integer division by zero, or one that overflows");
	if (core->signal == SIGSYS)
		return g_strdup_printf("its seccomp filter forbids %s",
				       syscall_name(details->si_syscall) ?: "a system call");
	return NULL;
}
