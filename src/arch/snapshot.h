/* What is copied from a thread at one moment: all that an unwinder needs from a live process. */
#pragma once

#include <sys/user.h>

#include "base/base.h"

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

enum { WORD_BYTES = 8 };

/* As sets of bits */
enum {
	ARGUMENT_REGISTERS = 1u << REGISTER_RDI | 1u << REGISTER_RSI | 1u << REGISTER_RDX |
			     1u << REGISTER_RCX | 1u << REGISTER_R8 | 1u << REGISTER_R9,
	SCRATCH_REGISTERS =
		ARGUMENT_REGISTERS | 1u << REGISTER_RAX | 1u << REGISTER_R10 | 1u << REGISTER_R11,
	CLOBBERED_BY_SYSCALL = 1u << REGISTER_RAX | 1u << REGISTER_RCX | 1u << REGISTER_R11,
};

/* A blocked thread shows only its pc, its sp and the arguments of its system call. */
typedef struct {
	uint64_t values[REGISTER_COUNT];
	uint32_t known; /* a bit for each Register */
} Registers;

static inline bool register_is_known(const Registers *registers, Register which)
{
	return registers->known >> which & 1;
}

static inline void register_set(Registers *registers, Register which, uint64_t value)
{
	registers->values[which] = value;
	registers->known |= 1u << which;
}

/* Unwind rules can point this far below sp. */
enum { RED_ZONE_BYTES = 128 };

typedef struct {
	Registers registers;
	uint64_t thread_pointer; /* fs_base, or 0 when unknown */
	bool in_syscall; /* the pc is just after the instruction that made the call */

	uint64_t stack_address;
	const uint8_t *stack;
	size_t stack_size;

	/* Reads stack that the copy lacks. Set only while the thread is known to stand still. */
	ReadFunction read_live;
	void *live_source;
} Snapshot;

/* A ReadFunction on a Snapshot's copy of the stack. */
static inline size_t snapshot_read(void *source, uint64_t address, void *buffer, size_t size)
{
	const Snapshot *snapshot = source;
	uint64_t offset = address - snapshot->stack_address;
	if (offset >= snapshot->stack_size)
		return 0;
	size = MIN(size, snapshot->stack_size - offset);
	memcpy(buffer, snapshot->stack + offset, size);
	return size;
}
