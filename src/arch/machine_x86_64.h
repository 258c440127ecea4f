/* x86-64. Include machine.h instead. */
#pragma once

#include <asm/perf_regs.h>
#include <elf.h>
#include <linux/audit.h>
#include <sys/user.h>

/* As uname, ELF, ptrace and Debian's folders call it */
#define MACHINE_NAME "x86_64"
#define MACHINE_IN_ELF EM_X86_64
#define MACHINE_IN_PTRACE AUDIT_ARCH_X86_64
#define MACHINE_TRIPLET "x86_64-linux-gnu"

#define MACHINE_SYSCALLS "arch/syscalls_x86_64.inc"

enum { PERF_REGISTER_SP = PERF_REG_X86_SP };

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

/* As sets of bits */
enum {
	ARGUMENT_REGISTERS = 1u << REGISTER_RDI | 1u << REGISTER_RSI | 1u << REGISTER_RDX |
			     1u << REGISTER_RCX | 1u << REGISTER_R8 | 1u << REGISTER_R9,
	SCRATCH_REGISTERS =
		ARGUMENT_REGISTERS | 1u << REGISTER_RAX | 1u << REGISTER_R10 | 1u << REGISTER_R11,
	CLOBBERED_BY_SYSCALL = 1u << REGISTER_RAX | 1u << REGISTER_RCX | 1u << REGISTER_R11,
};

/* Unwind rules can point this far below sp. */
enum { RED_ZONE_BYTES = 128 };
