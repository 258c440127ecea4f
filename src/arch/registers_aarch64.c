#include "arch/registers.h"

static bool is_syscall_at(uint64_t address, ReadFunction read, void *source)
{
	char code[SYSCALL_BYTES];
	return read(source, address, code, sizeof code) == sizeof code &&
	       memcmp(code, SYSCALL_CODE, sizeof code) == 0;
}

/* Before any stop but those of PTRACE_SYSCALL, the kernel forgets the call's number, and sets the
 * thread back to make it again if it means to. x8 and the code still tell. */
void registers_find_call(PtraceRegisters *registers, ReadFunction read, void *source)
{
	struct user_regs_struct *user = &registers->user;
	registers->number = (int)user->regs[REGISTER_X8];
	registers->first_argument = UINT64_MAX;
	if (is_syscall_at(user->pc, read, source)) {
		bool has_time_left =
			syscall_traits(registers->number)->effect == EFFECT_NEEDS_RESTART_SYSCALL;
		registers->first_argument = user->regs[REGISTER_X0];
		user->regs[REGISTER_X0] = has_time_left ? RESTART_WITH_TIME_LEFT : RESTART_ALWAYS;
		user->pc += SYSCALL_BYTES;
	} else if (!is_syscall_at(user->pc - SYSCALL_BYTES, read, source)) {
		registers->number = NO_SYSCALL;
	}
}

Syscall registers_entered_call(const PtraceRegisters *registers)
{
	Syscall call = { registers->number };
	memcpy(call.arguments, registers->user.regs, sizeof call.arguments);
	call.arguments[0] = registers->first_argument;
	return call;
}

/* DWARF, ptrace and perf events have the same order. */
static void take_all(const void *values, Registers *registers)
{
	memcpy(registers->values, values, sizeof registers->values);
	registers->known = register_bit(REGISTER_COUNT) - 1;
}

void registers_from_ptrace(const PtraceRegisters *from, Snapshot *snapshot, Syscall *call)
{
	take_all(&from->user, &snapshot->registers);
	snapshot->in_syscall = from->number != NO_SYSCALL;
	*call = registers_entered_call(from);
}

void registers_from_syscall(const Syscall *call, uint64_t sp, uint64_t pc, Snapshot *snapshot)
{
	snapshot->registers = (Registers){ 0 };
	register_set(&snapshot->registers, REGISTER_SP, sp);
	register_set(&snapshot->registers, REGISTER_PC, pc);
	snapshot->in_syscall = call->number != NO_SYSCALL;
	for (int i = 0; snapshot->in_syscall && i < SYSCALL_ARGUMENT_COUNT; i++)
		register_set(&snapshot->registers, REGISTER_X0 + i, call->arguments[i]);
}

uint64_t perf_register_mask(void)
{
	return register_bit(REGISTER_COUNT) - 1;
}

void registers_from_perf(const uint64_t *values, Snapshot *snapshot)
{
	take_all(values, &snapshot->registers);
}

bool registers_are_in_syscall(const Registers *registers, ReadFunction read, void *source)
{
	return is_syscall_at(registers->values[REGISTER_PC] - SYSCALL_BYTES, read, source);
}

Syscall registers_made_call(const Snapshot *snapshot, uint64_t callers_arguments, ReadFunction read,
			    void *source)
{
	const Registers *registers = &snapshot->registers;
	Syscall call = { (int)registers->values[REGISTER_X8] };
	memcpy(call.arguments, registers->values, sizeof call.arguments);
	/* On the way out it is already the result, most often success or the whole length. */
	uint64_t first = syscall_argument(&call, FIRST);
	if (!first || first == syscall_argument(&call, syscall_traits(call.number)->length))
		syscall_set_argument(&call, FIRST, UINT64_MAX);
	return call;
}

Syscall registers_finished_call(const PtraceRegisters *registers, ReadFunction read, void *source)
{
	return registers_entered_call(registers);
}

int64_t syscall_result(const PtraceRegisters *registers)
{
	return (int64_t)registers->user.regs[REGISTER_X0];
}

PtraceRegisters registers_with_result(PtraceRegisters registers, int64_t result)
{
	registers.user.regs[REGISTER_X0] = (uint64_t)result;
	return registers;
}

uint64_t registers_sp(const PtraceRegisters *registers)
{
	return registers->user.sp;
}

uint64_t registers_pc(const PtraceRegisters *registers)
{
	return registers->user.pc;
}

bool registers_are_stepping(const PtraceRegisters *registers)
{
	enum { SOFTWARE_STEP = 1 << 21 };
	return registers->user.pstate & SOFTWARE_STEP;
}

/* The kernel lends x7 for this, and puts it back afterwards. */
bool registers_enter_call(const PtraceRegisters *registers)
{
	return !registers->user.regs[REGISTER_X7];
}

PtraceRegisters registers_entering(PtraceRegisters registers, const Syscall *call)
{
	memcpy(registers.user.regs, call->arguments, sizeof call->arguments);
	registers.user.regs[REGISTER_X8] = registers.number = call->number;
	registers.first_argument = call->arguments[0];
	return registers;
}

PtraceRegisters registers_before(PtraceRegisters registers, const Syscall *call)
{
	registers = registers_entering(registers, call);
	registers.number = NO_SYSCALL;
	registers.user.pc -= SYSCALL_BYTES;
	return registers;
}
