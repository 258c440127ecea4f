/* AArch64. Include machine.h instead; machine_x86_64.h explains what both define. */
#pragma once

#include <linux/audit.h>

#define MACHINE_NAME "aarch64"
#define MACHINE_TITLE "AArch64"
#define MACHINE_IN_ELF EM_AARCH64
#define MACHINE_IN_PTRACE AUDIT_ARCH_AARCH64
#define MACHINE_TRIPLET "aarch64-linux-gnu"

#define MACHINE_SYSCALLS "arch/syscalls_aarch64.inc"

typedef enum {
	REGISTER_X0,
	REGISTER_X1,
	REGISTER_X7 = 7,
	REGISTER_X8,
	REGISTER_X27 = 27,
	REGISTER_X28,
	REGISTER_FP,
	REGISTER_LR,
	REGISTER_SP,
	REGISTER_PC,
	REGISTER_COUNT,
} Register;

#define REGISTER_RETURN REGISTER_LR
#define REGISTER_PHP_FRAME REGISTER_X27
#define REGISTER_PHP_POSITION REGISTER_X28

enum {
	ARGUMENT_REGISTERS = 0xff,
	SCRATCH_REGISTERS = 0x7ffff | 1 << REGISTER_LR,
	CLOBBERED_BY_SYSCALL = 1 << REGISTER_X0,
};

#define PERF_CALL_REGISTERS (UINT64_C(1) << PERF_REG_ARM64_LR | UINT64_C(1) << PERF_REG_ARM64_SP)
typedef struct {
	uint64_t return_address, sp;
} PerfCallState;

/* The kernel shows only the first part. The rest is worked out, so that a thread in a call looks as
 * it does on x86-64: the pc is after the instruction, and x0 is the result or a restart code. */
typedef struct {
	struct user_regs_struct user;
	long number; /* of that call, or -1 */
	uint64_t first_argument; /* UINT64_MAX if it is lost */
} PtraceRegisters;

enum {
	PUSHED_BY_CALL = 0,
	RED_ZONE_BYTES = 16, /* only Go has one, for its frame pointer */
	GO_INJECTED_BYTES = 16, /* for the link register */
	SHORTEST_INSTRUCTION_BYTES = 4,
	MAX_INSTRUCTION_BYTES = 32, /* with those that follow, which complete an address */
	SHORTEST_CALL_BYTES = 4,
	DIRECT_CALL_BYTES = 4,
	MAX_CALL_BYTES = 4,
	BREAKPOINT_BYTES = 4,
	/* Both make the kernel step over the instruction, and the thread then dies of SIGTRAP. */
	BREAKPOINT_ALLOWS_UPROBE = false,
};

#define SYSCALL_CODE "\x01\0\0\xd4"

enum {
	STOP_PRECEDES_RESTART = false,
	RESTARTED_POLL = SYS_restart_syscall, /* there is none */
};

enum {
	THREAD_ID_OFFSET = 0xd0,
	THREAD_LINK_OFFSET = 0xc0,
	THREAD_KEY_BLOCKS_OFFSET = 0x310,
	THREAD_TLS_VECTOR_OFFSET = 0x700,
	THREAD_MARK_OFFSET = 0xe8,
};

/* The distance from a robust mutex's link to its lock. */
static inline uint64_t thread_mark(uint64_t block)
{
	return (uint64_t)-32;
}

static inline uint32_t instruction_word(const uint8_t *code)
{
	uint32_t word;
	memcpy(&word, code, sizeof word);
	return word;
}

static inline uint32_t bits_of(uint32_t word, int lowest, int width)
{
	return word >> lowest & ((1u << width) - 1);
}

static inline int64_t signed_bits_of(uint32_t word, int lowest, int width)
{
	int64_t sign = INT64_C(1) << (width - 1);
	return (bits_of(word, lowest, width) ^ sign) - sign;
}

static inline uint64_t direct_call_target(const uint8_t *code, uint64_t address)
{
	uint32_t word = instruction_word(code);
	return word >> 26 == 0x25 ? address + 4 * signed_bits_of(word, 0, 26) : 0;
}

static inline uint64_t direct_jump_target(const uint8_t *code, uint64_t address)
{
	uint32_t word = instruction_word(code);
	if (word >> 26 == 0x05)
		return address + 4 * signed_bits_of(word, 0, 26);
	if (word >> 24 == 0x54 || bits_of(word, 25, 6) == 0x1a) /* b.cond, cbz */
		return address + 4 * signed_bits_of(word, 5, 19);
	return bits_of(word, 25, 6) == 0x1b ? address + 4 * signed_bits_of(word, 5, 14) : 0;
}

static inline long syscall_number_at(const uint8_t *code)
{
	uint32_t word = instruction_word(code);
	return (word & 0x7fe0001f) == 0x52800008 ? (long)bits_of(word, 5, 16) : -1;
}

static inline bool syscall_follows_loading(long number, uint64_t first_argument)
{
	return number == SYS_set_tid_address;
}

/* xpaclri knows which bits this kernel gives to signatures, and is a nop where there are none. */
static inline uint64_t without_signature(uint64_t return_address)
{
	__asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(return_address) : : "x30");
	return return_address;
}
