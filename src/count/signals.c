/* A trap is a forced SIGTRAP: if the program has blocked or ignored that signal, the kernel
 * unblocks it and resets its action. So what the program has asked for is followed, and put back.
 */
#include <sys/syscall.h>

#include "count/entries.h"
#include "count/tracer.h"

#define HALT_TIMEOUT_NS NS_PER_S
#define TRAP_BIT signal_bit(SIGTRAP)

static bool ignores_trap(const TracedProcess *process)
{
	return process->trap_action.handler == (uint64_t)SIG_IGN;
}

static bool has_trap_action(const TracedProcess *process)
{
	return process->trap_action.handler != (uint64_t)SIG_DFL;
}

/* Also done in advance, for the child of a fork whose memory turns out to be out of reach. */
static uint64_t store_trap_action(const TracedProcess *process)
{
	return trapped_space_argument(process->space, &process->trap_action,
				      sizeof process->trap_action);
}

bool restore_trap_action(Tracee *tracee)
{
	TracedProcess *process = tracee->process;
	if (!has_trap_action(process) || !process->space ||
	    tracee_signal_set(tracee, ignores_trap(process) ? "SigIgn" : "SigCgt") & TRAP_BIT)
		return false;
	uint64_t action = store_trap_action(process);
	Syscall call = { SYS_rt_sigaction, { SIGTRAP, action, 0, sizeof(uint64_t) } };
	if (trapped_space_call(tracee, &call))
		process->trap_action = (KernelSigaction){ 0 };
	return true;
}

static bool may_change_blocking(const Tracee *tracee, int how, uint64_t set_address)
{
	uint64_t set;
	if (!set_address ||
	    !trapped_space_read(tracee->process->space, set_address, &set, sizeof set))
		return set_address;
	bool names_trap = set & TRAP_BIT;
	return how == SIG_SETMASK ? names_trap != tracee->blocks_trap
				  : names_trap && (how == SIG_BLOCK) != tracee->blocks_trap;
}

bool before_signal_call(Tracee *tracee, const PtraceRegisters *registers)
{
	SingleStep *step = &tracee->step;
	step->sets_trap_action = step->reads_ignored_action = false;
	if (registers->rax == SYS_rt_sigprocmask)
		return may_change_blocking(tracee, (int)registers->rdi, registers->rsi);
	if (registers->rax != SYS_rt_sigaction || (int)registers->rdi != SIGTRAP)
		return registers->rax == SYS_rt_sigreturn;
	step->reads_ignored_action = registers->rdx && ignores_trap(tracee->process);
	if (!ignores_trap(tracee->process))
		restore_trap_action(tracee);
	step->sets_trap_action = registers->rsi;
	step->new_trap_action = (KernelSigaction){ 0 };
	trapped_space_read(tracee->process->space, registers->rsi, &step->new_trap_action,
			   sizeof step->new_trap_action);
	return step->sets_trap_action || step->reads_ignored_action;
}

/* To ignore the signal would discard a trap that another thread has just run into, so the kernel
 * gets the default action, and we do the ignoring. */
void on_signal_call(Tracee *tracee, PtraceRegisters *registers)
{
	SingleStep *step = &tracee->step;
	step->action_argument = registers->rsi;
	if (!step->sets_trap_action || step->new_trap_action.handler != (uint64_t)SIG_IGN)
		return;
	registers->rsi = trapped_space_zeros(tracee->process->space);
	tracee_set_registers(tracee, registers);
}

void after_signal_call(Tracee *tracee, PtraceRegisters *registers)
{
	SingleStep *step = &tracee->step;
	TracedProcess *process = tracee->process;
	tracee->blocks_trap = tracee_signal_mask(tracee) & TRAP_BIT;
	bool has_succeeded = syscall_result(registers) == 0;
	if (step->reads_ignored_action && has_succeeded)
		trapped_space_write(process->space, registers->rdx, &process->trap_action,
				    sizeof process->trap_action);
	if (!step->sets_trap_action)
		return;
	registers->rsi = step->action_argument;
	tracee_set_registers(tracee, registers);
	if (has_succeeded) {
		process->trap_action = step->new_trap_action;
		store_trap_action(process);
	}
}

bool has_unreported_trap(const Tracee *tracee)
{
	return tracee_signal_set(tracee, "SigPnd") & ~tracee_signal_mask(tracee) & TRAP_BIT;
}

static void on_handler_entry(Tracee *tracee, PtraceRegisters *registers)
{
	TrappedSpace *space = tracee->process->space;
	tracee->blocks_trap = tracee_signal_mask(tracee) & TRAP_BIT;
	uint64_t trampoline = 0;
	trapped_space_read(space, registers->rsp, &trampoline, sizeof trampoline);
	CodePlace place = place_of(space, trampoline);
	if (place.placement && watch_signal_return(place.placement->plan, place.address))
		placement_plant(place.placement, tracee);
	count_arrival(tracee, registers);
}

/* The handler may never return, and must see the pc that it would have seen without us. */
static void enter_handler(Tracee *tracee, siginfo_t *info, PtraceRegisters *registers)
{
	uint64_t interrupted_at = registers->rip;
	if (return_to_original(tracee, registers) && info->si_code > 0 &&
	    (uint64_t)info->si_addr == interrupted_at) {
		info->si_addr = (void *)registers->rip;
		ptrace(PTRACE_SETSIGINFO, tracee->tid, NULL, info);
	}
	tracee->mode = MODE_ENTERING_HANDLER;
}

static bool is_fault(const siginfo_t *info)
{
	const uint64_t faults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) |
				signal_bit(SIGFPE) | TRAP_BIT;
	return info->si_code > 0 && signal_bit(info->si_signo) & faults;
}

static void deliver(Tracee *tracee, siginfo_t *info, PtraceRegisters *registers)
{
	const uint64_t harmless = signal_bit(SIGCHLD) | signal_bit(SIGURG) | signal_bit(SIGWINCH);
	uint64_t bit = signal_bit(info->si_signo);
	tracee->signal_to_pass = info->si_signo;
	if (is_fault(info) || tracee_signal_set(tracee, "SigCgt") & bit)
		enter_handler(tracee, info, registers);
	else if (bit & harmless || tracee_signal_set(tracee, "SigIgn") & bit)
		mend_disturbed_call(tracee);
}

/* Any of them could reset the handler at any moment, by running into a trap. */
static void halt_threads_that_block_trap(Counter *counter, const Tracee *receiver)
{
	g_autoptr(GPtrArray) tracees = list_tracees(counter);
	for_each (Tracee, other, tracees) {
		int status;
		if (other != receiver && other->process == receiver->process &&
		    other->blocks_trap && !other->has_event && !other->is_parked &&
		    ptrace(PTRACE_INTERRUPT, other->tid, NULL, NULL) == 0 &&
		    tracee_wait(other, now_ns() + HALT_TIMEOUT_NS, &status))
			tracee_queue(other, &counter->events, status, false);
	}
}

/* Keeps the halted threads waiting, as their stops come later in the queue. */
static void run_to_next_stop(Counter *counter, Tracee *tracee, enum __ptrace_request request)
{
	int status;
	if (tracee->has_event || tracee->was_killed)
		return;
	tracee_request(tracee, request);
	if (tracee_wait(tracee, now_ns() + 30 * HALT_TIMEOUT_NS, &status))
		tracee_queue(tracee, &counter->events, status, true);
}

static void deliver_trap(Counter *counter, Tracee *tracee, siginfo_t *info,
			 PtraceRegisters *registers)
{
	TracedProcess *process = tracee->process;
	if (ignores_trap(process) && !is_fault(info)) {
		mend_disturbed_call(tracee);
		return;
	}
	if (!has_trap_action(process) || ignores_trap(process) ||
	    (is_fault(info) && tracee->blocks_trap)) {
		deliver(tracee, info, registers);
		return;
	}
	halt_threads_that_block_trap(counter, tracee);
	/* A signal that is passed on while it is blocked, as it is for the call, comes again. */
	tracee->signal_to_pass = SIGTRAP;
	if (restore_trap_action(tracee)) {
		run_to_next_stop(counter, tracee, PTRACE_CONT);
		return;
	}
	if (process->trap_action.flags & SA_RESETHAND)
		process->trap_action.handler = (uint64_t)SIG_DFL;
	enter_handler(tracee, info, registers);
	run_to_next_stop(counter, tracee, PTRACE_SINGLESTEP);
}

/* A SIGTRAP of the program's that was pending has merged with ours, and goes back to waiting. */
static void block_trap_again(Tracee *tracee, const siginfo_t *info)
{
	if (!tracee->blocks_trap)
		return;
	tracee_set_signal_mask(tracee, tracee_signal_mask(tracee) | TRAP_BIT);
	if (info->si_code <= 0)
		tracee->signal_to_pass = SIGTRAP;
}

static void on_trap(Counter *counter, Tracee *tracee, siginfo_t *info, PtraceRegisters *registers)
{
	bool was_sent = info->si_code <= 0;
	if (tracee->mode == MODE_ENTERING_HANDLER && !was_sent && info->si_code != SI_KERNEL) {
		on_handler_entry(tracee, registers);
		return;
	}
	if (tracee->mode == MODE_STEPPING &&
	    (was_sent ? tracee->blocks_trap : info->si_code != SI_KERNEL)) {
		block_trap_again(tracee, info);
		on_step(tracee, registers);
		return;
	}
	CodePlace place = place_of(tracee->process->space, registers->rip - 1);
	bool has_trapped = was_sent ? tracee->blocks_trap : info->si_code == SI_KERNEL;
	if (has_trapped && (place.point.is_miss || has_our_trap(&place))) {
		block_trap_again(tracee, info);
		if (place.point.is_miss)
			on_missed_jump(tracee, &place, registers);
		else if (!on_our_trap(counter, tracee, place, registers))
			deliver(tracee, info, registers);
		return;
	}
	size_t size = place.site    ? place.site->instruction.size
		      : place.tally ? place.tally->size
				    : 0;
	if (was_sent && place.where == IN_ORIGINAL && size > 1) {
		/* It has merged with a trap, which will come again. */
		registers->rip--;
		tracee_set_registers(tracee, registers);
	}
	deliver_trap(counter, tracee, info, registers);
}

void on_signal(Counter *counter, Tracee *tracee, int number)
{
	siginfo_t info;
	PtraceRegisters registers;
	if (!tracee->process->space) {
		tracee->signal_to_pass = number;
		return;
	}
	if (!tracee_get_registers(tracee, &registers) || !tracee_get_signal(tracee, &info))
		return;
	if (info.si_code == (SIGTRAP | PTRACE_EVENT_EXIT << 8)) /* it has been killed since */
		on_exit_stop(counter, tracee);
	else if (number == SIGTRAP)
		on_trap(counter, tracee, &info, &registers);
	else if (!is_fault(&info) || !on_fault(counter, tracee, number, &registers))
		deliver(tracee, &info, &registers);
}
