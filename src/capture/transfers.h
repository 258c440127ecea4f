/* A stop makes a large read or write return early, and that cannot be undone. */
#pragma once

#include "process/address_space.h"
#include "process/task.h"

/* How many bytes the call would move if it were left alone; 0 if a stop cannot shorten it, or if
 * it may return short anyway, as on a non-blocking socket. */
uint64_t transfer_at_risk(const Task *task, AddressSpace *space, const Syscall *call);

/* For a thread that was stopped on its way out of a call, while it is still stopped. */
bool transfer_was_shortened(const Task *task, AddressSpace *space, const Syscall *call,
			    int64_t result);

/* For a thread that is blocked in this call. */
bool pause_is_harmless(const Task *task, const Syscall *call);
