/* What is copied from a thread at one moment: all that an unwinder needs from a live process. */
#pragma once

#include "arch/machine.h"
#include "base/base.h"

enum { WORD_BYTES = 8 };

/* A blocked thread shows only its pc, its sp and the arguments of its system call. */
typedef struct {
	uint64_t values[REGISTER_COUNT];
	uint64_t known; /* a bit for each Register */
} Registers;

static inline uint64_t register_bit(Register which)
{
	return UINT64_C(1) << which;
}

static inline bool register_is_known(const Registers *registers, Register which)
{
	return registers->known >> which & 1;
}

static inline void register_set(Registers *registers, Register which, uint64_t value)
{
	registers->values[which] = value;
	registers->known |= register_bit(which);
}

typedef struct {
	Registers registers;
	uint64_t thread_pointer; /* its pthread_t; 0 when unknown */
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
