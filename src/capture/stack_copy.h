/* Copies the part of a thread's stack that is in use. */
#pragma once

#include "arch/snapshot.h"
#include "process/address_space.h"

/* The usual limit of a main thread's stack. What lies beyond the copy is read live. */
#define MAX_STACK_COPY_BYTES (8u << 20)

/* Fills the snapshot's stack, going by its sp. `main_stack_start` is where the main thread's frames
 * begin. The bytes go into `buffer`, which is best reused: a fresh one takes page faults. */
void copy_stack(AddressSpace *space, uint64_t main_stack_start, GByteArray *buffer,
		Snapshot *snapshot);
