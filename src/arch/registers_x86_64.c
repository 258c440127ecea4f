#include "arch/registers.h"

enum { SYSCALL_INSTRUCTION = 0x050f };

static Syscall call_in(const PtraceRegisters *from, long number)
{
	return (Syscall){ number,
			  { from->rdi, from->rsi, from->rdx, from->r10, from->r8, from->r9 } };
}

/* orig_rax has it. */
void registers_find_call(PtraceRegisters *registers, ReadFunction read, void *source)
{
}

void registers_from_ptrace(const PtraceRegisters *from, Snapshot *snapshot, Syscall *call)
{
	snapshot->registers = (Registers){
		{ from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi, from->rbp,
		  from->rsp, from->r8, from->r9, from->r10, from->r11, from->r12, from->r13,
		  from->r14, from->r15, from->rip },
		(1u << REGISTER_COUNT) - 1,
	};
	snapshot->thread_pointer = from->fs_base;
	/* The syscall instruction leaves the pc in rcx. Without that, the call is over and the pc
	 * has been moved: to a signal handler, or to a new program. */
	snapshot->in_syscall = (int64_t)from->orig_rax >= 0 && from->rcx == from->rip;
	*call = call_in(from, snapshot->in_syscall ? (long)from->orig_rax : NO_SYSCALL);
}

void registers_from_syscall(const Syscall *call, uint64_t sp, uint64_t pc, Snapshot *snapshot)
{
	static const Register arguments[] = { REGISTER_RDI, REGISTER_RSI, REGISTER_RDX,
					      REGISTER_R10, REGISTER_R8,  REGISTER_R9 };
	snapshot->registers = (Registers){ 0 };
	register_set(&snapshot->registers, REGISTER_SP, sp);
	register_set(&snapshot->registers, REGISTER_PC, pc);
	snapshot->in_syscall = call->number != NO_SYSCALL;
	for (size_t i = 0; snapshot->in_syscall && i < G_N_ELEMENTS(arguments); i++)
		register_set(&snapshot->registers, arguments[i], call->arguments[i]);
}

uint64_t perf_register_mask(void)
{
	return ((1ULL << (PERF_REG_X86_IP + 1)) - 1) | 0xffULL << PERF_REG_X86_R8;
}

void registers_from_perf(const uint64_t *values, Snapshot *snapshot)
{
	static const Register order[REGISTER_COUNT] = {
		REGISTER_RAX, REGISTER_RBX, REGISTER_RCX, REGISTER_RDX, REGISTER_RSI, REGISTER_RDI,
		REGISTER_FP,  REGISTER_SP,  REGISTER_PC,  REGISTER_R8,	REGISTER_R9,  REGISTER_R10,
		REGISTER_R11, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15,
	};
	Registers *registers = &snapshot->registers;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		register_set(registers, order[i], values[i]);
}

bool registers_are_in_syscall(const Registers *registers, ReadFunction read, void *source)
{
	return registers->values[REGISTER_RCX] == registers->values[REGISTER_PC];
}

/* Of the code before a system call, which sets its number. */
enum { SETTING_BYTES = 5 };

static long number_on_stack(const Snapshot *snapshot, uint64_t address)
{
	int64_t number;
	size_t size = snapshot_read((void *)snapshot, address, &number, sizeof number);
	return size == sizeof number ? number : NO_SYSCALL;
}

/* From glibc 2.41, the calls that can be cancelled share two places, whose function has the number
 * as its seventh argument. */
static long number_after(const uint8_t code[static SETTING_BYTES], const Snapshot *snapshot,
			 uint64_t callers_arguments)
{
	const uint64_t *values = snapshot->registers.values;
	if (!memcmp(code + 3, "\x31\xc0", 2)) /* xor %eax, %eax */
		return 0;
	if (code[0] == 0xb8 && !code[3] && !code[4]) /* mov $NUMBER, %eax */
		return code[1] | code[2] << 8;
	if (!memcmp(code, "\x48\x8b\x44\x24", 4)) /* mov OFFSET(%rsp), %rax */
		return number_on_stack(snapshot, values[REGISTER_SP] + (int8_t)code[4]);
	if (!memcmp(code + 1, "\x48\x8b\x45", 3)) /* mov OFFSET(%rbp), %rax */
		return number_on_stack(snapshot, values[REGISTER_FP] + (int8_t)code[4]);
	if (!memcmp(code, "\x4c\x89\x5c\x24\x08", 5)) /* the end of __syscall_cancel_arch */
		return number_on_stack(snapshot, callers_arguments);
	return NO_SYSCALL;
}

Syscall registers_made_call(const Snapshot *snapshot, uint64_t callers_arguments, ReadFunction read,
			    void *source)
{
	const uint64_t *values = snapshot->registers.values;
	struct __attribute__((packed)) {
		uint8_t setting[SETTING_BYTES];
		uint16_t call;
	} code;
	Syscall call = { NO_SYSCALL,
			 { values[REGISTER_RDI], values[REGISTER_RSI], values[REGISTER_RDX],
			   values[REGISTER_R10], values[REGISTER_R8], values[REGISTER_R9] } };
	if (read(source, values[REGISTER_PC] - sizeof code, &code, sizeof code) == sizeof code &&
	    code.call == SYSCALL_INSTRUCTION)
		call.number = number_after(code.setting, snapshot, callers_arguments);
	return call;
}

Syscall registers_finished_call(const PtraceRegisters *registers, ReadFunction read, void *source)
{
	if ((int64_t)registers->orig_rax < 0)
		return (Syscall){ NO_SYSCALL };
	/* Some processors leave rcx alone, so then the code decides. */
	uint16_t before = SYSCALL_INSTRUCTION;
	if (registers->rcx != registers->rip &&
	    read(source, registers->rip - sizeof before, &before, sizeof before) != sizeof before)
		before = 0;
	return call_in(registers,
		       before == SYSCALL_INSTRUCTION ? (long)registers->orig_rax : NO_SYSCALL);
}

int64_t syscall_result(const PtraceRegisters *registers)
{
	return (int64_t)registers->rax;
}

PtraceRegisters registers_with_result(PtraceRegisters registers, int64_t result)
{
	registers.rax = (uint64_t)result;
	return registers;
}

uint64_t registers_sp(const PtraceRegisters *registers)
{
	return registers->rsp;
}

uint64_t registers_pc(const PtraceRegisters *registers)
{
	return registers->rip;
}

/* A flag does that here. */
bool registers_are_stepping(const PtraceRegisters *registers)
{
	return false;
}

bool registers_enter_call(const PtraceRegisters *registers)
{
	return syscall_result(registers) == -ENOSYS;
}

Syscall registers_entered_call(const PtraceRegisters *registers)
{
	return call_in(registers, (long)registers->orig_rax);
}

PtraceRegisters registers_entering(PtraceRegisters registers, const Syscall *call)
{
	registers.orig_rax = (uint64_t)call->number;
	registers.rdi = call->arguments[0];
	registers.rsi = call->arguments[1];
	registers.rdx = call->arguments[2];
	registers.r10 = call->arguments[3];
	registers.r8 = call->arguments[4];
	registers.r9 = call->arguments[5];
	return registers;
}

PtraceRegisters registers_before(PtraceRegisters registers, const Syscall *call)
{
	registers = registers_with_result(registers_entering(registers, call), call->number);
	registers.orig_rax = (uint64_t)NO_SYSCALL;
	registers.rip -= SYSCALL_BYTES;
	return registers;
}
