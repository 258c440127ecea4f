/* x86-64. Include machine.h instead. */
#pragma once

#include <asm/prctl.h>
#include <linux/audit.h>

/* As uname, people, ELF, ptrace and Debian's folders call it */
#define MACHINE_NAME "x86_64"
#define MACHINE_TITLE "x86-64"
#define MACHINE_IN_ELF EM_X86_64
#define MACHINE_IN_PTRACE AUDIT_ARCH_X86_64
#define MACHINE_TRIPLET "x86_64-linux-gnu"

#define MACHINE_SYSCALLS "arch/syscalls_x86_64.inc"

/* In DWARF's numbering. */
typedef enum {
	REGISTER_RAX,
	REGISTER_RDX,
	REGISTER_RCX,
	REGISTER_RBX,
	REGISTER_RSI,
	REGISTER_RDI,
	REGISTER_FP,
	REGISTER_SP,
	REGISTER_R8,
	REGISTER_R9,
	REGISTER_R10,
	REGISTER_R11,
	REGISTER_R12,
	REGISTER_R13,
	REGISTER_R14,
	REGISTER_R15,
	REGISTER_PC,
	REGISTER_COUNT,
} Register;

/* Stands for the return address in unwind tables. */
#define REGISTER_RETURN REGISTER_PC
/* Where PHP's interpreter keeps these */
#define REGISTER_PHP_FRAME REGISTER_R14
#define REGISTER_PHP_POSITION REGISTER_R15

/* As sets of bits */
enum {
	ARGUMENT_REGISTERS = 1u << REGISTER_RDI | 1u << REGISTER_RSI | 1u << REGISTER_RDX |
			     1u << REGISTER_RCX | 1u << REGISTER_R8 | 1u << REGISTER_R9,
	SCRATCH_REGISTERS =
		ARGUMENT_REGISTERS | 1u << REGISTER_RAX | 1u << REGISTER_R10 | 1u << REGISTER_R11,
	CLOBBERED_BY_SYSCALL = 1u << REGISTER_RAX | 1u << REGISTER_RCX | 1u << REGISTER_R11,
};

/* Those that tell one call of a function from another, for sample_regs_user. */
#define PERF_CALL_REGISTERS (UINT64_C(1) << PERF_REG_X86_SP)
/* A sample of those, and of the PUSHED_BY_CALL bytes at the top of the stack. */
typedef struct {
	uint64_t sp, stack_size, return_address;
} PerfCallState;

typedef struct user_regs_struct PtraceRegisters;

enum {
	PUSHED_BY_CALL = 8, /* 0 where the return address goes into a register */
	RED_ZONE_BYTES = 128, /* unwind rules can point this far below sp */
	GO_INJECTED_BYTES = 0, /* what Go pushes besides, when a signal handler fakes a call */
	SHORTEST_INSTRUCTION_BYTES = 1,
	MAX_INSTRUCTION_BYTES = 15,
	SHORTEST_CALL_BYTES = 2,
	DIRECT_CALL_BYTES = 5,
	MAX_CALL_BYTES = 8,
	BREAKPOINT_BYTES = 8, /* as perf events want it said */
	BREAKPOINT_ALLOWS_UPROBE = true, /* on the same instruction */
};

#define SYSCALL_CODE "\x0f\x05"

enum {
	/* The kernel decides only after a stop whether to make the thread's call again. */
	STOP_PRECEDES_RESTART = true,
	RESTARTED_POLL = SYS_poll, /* the one that goes on as restart_syscall */
};

/* In glibc's block for a thread, as they have long been. */
enum {
	THREAD_ID_OFFSET = 0x2d0,
	THREAD_LINK_OFFSET = 0x2c0,
	THREAD_KEY_BLOCKS_OFFSET = 0x510,
	THREAD_TLS_VECTOR_OFFSET = 8,
	THREAD_MARK_OFFSET = 0,
};

/* The word there, by which such a block is known. */
static inline uint64_t thread_mark(uint64_t block)
{
	return block;
}

static inline uint64_t target_after(uint8_t opcode, const uint8_t *code, uint64_t address)
{
	int32_t distance;
	memcpy(&distance, code + 1, sizeof distance);
	return *code == opcode ? address + DIRECT_CALL_BYTES + distance : 0;
}

/* These two are for scanning: they read DIRECT_CALL_BYTES, and give 0 for anything else. */
static inline uint64_t direct_call_target(const uint8_t *code, uint64_t address)
{
	return target_after(0xe8, code, address);
}

static inline uint64_t direct_jump_target(const uint8_t *code, uint64_t address)
{
	return target_after(0xe9, code, address);
}

/* The number of a system call that these four bytes of code may load. */
static inline long syscall_number_at(const uint8_t *code)
{
	int number;
	memcpy(&number, code, sizeof number);
	return number;
}

/* glibc sets up the first thread once all libraries are mapped. */
static inline bool syscall_follows_loading(long number, uint64_t first_argument)
{
	return number == SYS_arch_prctl && first_argument == ARCH_SET_FS;
}

static inline uint64_t without_signature(uint64_t return_address)
{
	return return_address;
}
