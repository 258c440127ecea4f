/* Copies the part of a thread's stack that is in use. */
#pragma once

#include "arch/snapshot.h"
#include "process/address_space.h"

/* The usual limit of a main thread's stack. What lies beyond the copy is read live. */
#define MAX_STACK_COPY_BYTES (8u << 20)

/* Where a thread's stack was last copied from. */
typedef struct {
	pid_t tid;
	uint64_t address;
	size_t size;
	bool is_rehearsed;
} StackExtent;

/* Just before a pause: reads the stack as it last was, so that the copy finds warm caches. */
void rehearse_copy(AddressSpace *space, StackExtent *extent, GByteArray *buffer);

/* Fills the snapshot's stack, going by its sp. `main_stack_start` is where the main thread's frames
 * begin. The bytes go into `buffer`, which is best reused: a fresh one takes page faults. */
void copy_stack(AddressSpace *space, uint64_t main_stack_start, StackExtent *extent,
		GByteArray *buffer, Snapshot *snapshot);
