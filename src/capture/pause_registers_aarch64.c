#include "capture/pause_registers.h"

#include <signal.h>
#include <sys/ptrace.h>

/* With the longest vectors, and without. */
enum { LARGEST_SIGNAL_FRAME_BYTES = 20 << 10, SMALLEST_SIGNAL_FRAME_BYTES = 5 << 10 };
enum { FRAME_RECORD_BYTES = 2 * WORD_BYTES };

static bool transfer_number(const Pause *pause, int request, const int *number)
{
	return pause_transfer_set(pause, request, NT_ARM_SYSTEM_CALL, number, sizeof *number);
}

/* A call's result takes the place of its first argument. The kernel has a copy, which it shows at a
 * seccomp stop, and it tells stops apart by a code that a tracer may set. /proc would show it too
 * if the call's number were put back, but on recent kernels that overwrites the copy. */
static bool recover_first_argument(Pause *pause)
{
	siginfo_t real;
	if (ptrace(PTRACE_GETSIGINFO, pause->tid, 0, &real))
		return false;
	siginfo_t posing = real;
	posing.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
	struct __ptrace_syscall_info call = { 0 };
	ptrace(PTRACE_SETSIGINFO, pause->tid, 0, &posing);
	ptrace(PTRACE_GET_SYSCALL_INFO, pause->tid, sizeof call, &call);
	ptrace(PTRACE_SETSIGINFO, pause->tid, 0, &real);
	if (call.op == PTRACE_SYSCALL_INFO_SECCOMP)
		pause->registers.first_argument = call.seccomp.args[0];
	return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* It then looks just as if a stop had cut its call short, but a signal did, and the kernel's copy
 * is of what the handler left in x0. The signal's frame gives that away. It is dead, and is spoilt
 * here, so that it cannot be taken for a fresh one at a later stop. */
static bool has_left_signal_handler(Pause *pause)
{
	const struct user_regs_struct *user = &pause->registers.user;
	uint64_t top = user->sp - user->sp % FRAME_RECORD_BYTES, record = top - FRAME_RECORD_BYTES;
	uint8_t below[LARGEST_SIGNAL_FRAME_BYTES];
	if (pause_peek(pause, record, below, FRAME_RECORD_BYTES) != FRAME_RECORD_BYTES ||
	    memcmp(below, &user->regs[REGISTER_FP], FRAME_RECORD_BYTES) != 0)
		return false;
	for (size_t size = SMALLEST_SIGNAL_FRAME_BYTES; size <= sizeof below; size *= 2) {
		if (pause_peek(pause, top - size, below, size) != size)
			break;
		const uint8_t *saved = memmem(below, size, user, sizeof(uint64_t[REGISTER_COUNT]));
		if (!saved)
			continue;
		uint64_t saved_pc = top - size + (saved - below) + REGISTER_PC * WORD_BYTES;
		pause_poke(pause, saved_pc, &(uint64_t){ 0 }, WORD_BYTES);
		return true;
	}
	return false;
}

static bool read_call_at_syscall_stop(Pause *pause)
{
	PtraceRegisters *registers = &pause->registers;
	int number = NO_SYSCALL;
	if (!transfer_number(pause, PTRACE_GETREGSET, &number))
		return false;
	registers->number = number;
	/* Only a mend asks for these stops, and it knows the arguments by the time of the second.
	 */
	registers->first_argument =
		registers_enter_call(registers) ? registers->user.regs[REGISTER_X0] : UINT64_MAX;
	return true;
}

bool pause_read_registers(Pause *pause)
{
	PtraceRegisters *registers = &pause->registers;
	if (!pause_transfer_set(pause, PTRACE_GETREGSET, NT_PRSTATUS, &registers->user,
				sizeof registers->user))
		return false;
	if (pause->cause == STOP_SYSCALL)
		return read_call_at_syscall_stop(pause);
	registers->number = NO_SYSCALL;
	if (pause->cause != STOP_EXEC)
		registers_find_call(registers, pause_read, pause);
	if (registers->number == NO_SYSCALL || syscall_result_restarts(syscall_result(registers)))
		return true;
	if (has_left_signal_handler(pause))
		registers->number = NO_SYSCALL;
	else
		pause->lacks_argument = !recover_first_argument(pause);
	return true;
}

bool pause_set_registers(const Pause *pause, const PtraceRegisters *registers)
{
	PtraceRegisters real = *registers;
	Syscall call = registers_entered_call(registers);
	if (pause->cause == STOP_SYSCALL)
		transfer_number(pause, PTRACE_SETREGSET, &(int){ call.number });
	else if (call.number != NO_SYSCALL && syscall_result_restarts(syscall_result(registers)))
		real = registers_before(real, &call);
	return pause_transfer_set(pause, PTRACE_SETREGSET, NT_PRSTATUS, &real.user,
				  sizeof real.user);
}
