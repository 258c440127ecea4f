/* What a wait is for, by its stack: locks, conditions and joins all sleep in the same system call,
 * and so do the threads that runtimes keep for themselves. */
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

/* The same, by nothing but its innermost frame of Ruby, or of Python. */
FutexPurpose ruby_purpose(const Frame *script);
FutexPurpose python_purpose(const Frame *script);
/* Whether it waits for other threads to finish, or to catch up. */
bool is_join(const Stack *stack);

typedef enum {
	JVM_WAIT_OTHER,
	JVM_WAIT_OF_SERVICE, /* a compiler, a collector or the like, which runs no Java */
	JVM_WAIT_IMPOSED, /* on Java that did not ask to wait, as by a collection */
} JvmWait;

JvmWait jvm_wait(const Stack *stack);

/* For a stack that sleeps or polls: whether that is a runtime's way to wait for work. Go's monitor
 * thread naps, and one of Ruby's waiting threads polls for signals. */
bool is_runtime_at_rest(const Stack *stack);
/* For a stack that waits for events, in a thread other than the main one: whether it is that of the
 * thread which Ruby 3.3 and later keep for their timers. It runs no script. */
bool is_ruby_timer(const Stack *stack);
