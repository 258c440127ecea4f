/* System calls: their names, and what stopping a thread does to them. */
#pragma once

#include "arch/snapshot.h"

enum { NO_SYSCALL = -1, SYSCALL_ARGUMENT_COUNT = 6 };

typedef struct {
	long number; /* NO_SYSCALL outside one */
	uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
} Syscall;

/* NULL for NO_SYSCALL and for calls that are newer than this build. */
const char *syscall_name(long number);

/* A stop makes these fail with EINTR, although nothing has been done and they could start over. */
bool syscall_fails_when_stopped(long number);
/* These carry on after a stop as though there had been none, whatever their descriptors are. */
bool syscall_survives_stop(long number);
