/* Locks, conditions and joins all sleep in the same system call; only the stack tells them apart.
 */
#pragma once

#include "profile/profile.h"

typedef enum {
	FUTEX_FOR_LOCK = 1,
	FUTEX_FOR_INTERPRETER, /* its global lock */
	FUTEX_FOR_WORK, /* a condition, a join, a barrier or a parked thread */
	FUTEX_FOR_TIME, /* a runtime's way to sleep */
	FUTEX_FOR_UNKNOWN, /* a semaphore, or code without names */
} FutexPurpose;

FutexPurpose futex_purpose(const Stack *stack);

/* One of Ruby's waiting threads watches for signals, and so sits in poll in place of a futex. */
bool is_ruby_waiting_for_work(const Stack *stack);
