/* The one table of system calls: their names, what they wait for, and what tracing does to them. */
#pragma once

#include "arch/snapshot.h"

enum { NO_SYSCALL = -1, SYSCALL_ARGUMENT_COUNT = 6 };

typedef struct {
	long number; /* NO_SYSCALL outside one */
	uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
} Syscall;

/* What the kernel leaves as the result of a call that it means to make again. */
enum {
	RESTART_IF_ALLOWED = -512,
	RESTART_ALWAYS = -513,
	RESTART_UNLESS_HANDLED = -514, /* a signal's handler turns it into EINTR */
	RESTART_WITH_TIME_LEFT = -516, /* by way of restart_syscall */
};

static inline bool syscall_result_restarts(int64_t result)
{
	return result <= RESTART_IF_ALLOWED && result >= RESTART_WITH_TIME_LEFT;
}

static inline bool syscall_was_interrupted(int64_t result)
{
	return result == -EINTR || syscall_result_restarts(result);
}

typedef enum {
	/* None, unless a driver or a FUSE server answers EINTR, having done nothing. */
	EFFECT_UNUSUAL,
	EFFECT_NONE, /* it waits on, whatever its arguments are */
	EFFECT_NEEDS_RESTART_SYSCALL, /* the same, unless a seccomp filter forbids that call */
	EFFECT_FAILS, /* with EINTR, or starts its timeout again */
	EFFECT_FAILS_ON_SOCKET, /* with EINTR, if the socket has a timeout */
	EFFECT_FAILS_THOUGH_DONE, /* with EINTR, and it must not be repeated */
	EFFECT_UNDOES_WORK, /* it fails, and the next try starts from nothing */
	EFFECT_DENIED, /* it is refused, or grants less, because the thread is traced */
} StopEffect;

/* What a positive result counts, where a stop can make that too few. */
typedef enum {
	SHAPE_NONE,
	SHAPE_BUFFER,
	SHAPE_VECTOR,
	SHAPE_MESSAGE,
	SHAPE_MESSAGES,
	SHAPE_COPY, /* bytes from one descriptor to another */
	SHAPE_EVENTS,
	SHAPE_SUBMISSIONS, /* that count is whole, but the wait for completions ends early */
} DataShape;

/* What a thread that is blocked in the call is waiting for. */
typedef enum {
	AWAITS_OTHER,
	AWAITS_FUTEX,
	AWAITS_DESCRIPTOR,
	AWAITS_CONNECTION, /* to a listening descriptor */
	AWAITS_FILE_LOCK,
	AWAITS_PATH,
	AWAITS_DISK,
	AWAITS_POLL,
	AWAITS_SELECT,
	AWAITS_EPOLL,
	AWAITS_CHILD, /* any, if there is no subject */
	AWAITS_CHILD_BY_TYPE, /* the first argument says whether the subject is a pid */
	AWAITS_TIME,
	AWAITS_EVENT,
} Awaited;

/* What the call can change that a tracer has to follow. */
typedef enum {
	CHANGES_NOTHING,
	CHANGES_TASKS, /* it starts a thread or a process */
	CHANGES_SIGNALS, /* their actions or their mask */
	CHANGES_AFFINITY, /* or it shows it */
	CHANGES_TIMEOUTS, /* of a socket, and so what a stop does to its calls */
	CHANGES_LIFE, /* it ends the process */
} Change;

/* Which argument holds a thing, if any does. */
typedef enum { NO_ARGUMENT, FIRST, SECOND, THIRD, FOURTH, FIFTH, SIXTH } Argument;

typedef struct {
	StopEffect effect;
	DataShape shape;
	bool writes;
	Argument descriptor, data, length, message_flags;
	Argument source, source_offset, offset; /* of a copy */
	Argument timeout; /* a pointer */
	int failure; /* the errno that a stop causes, where that is not EINTR */
	Awaited awaits;
	Argument subject; /* the descriptor, path or child that it awaits */
	Change changes;
} SyscallTraits;

/* NULL for NO_SYSCALL and for calls that are newer than this build. */
const char *syscall_name(long number);
/* All zeros for those, and for a call that needs no entry. */
const SyscallTraits *syscall_traits(long number);

/* 0 for NO_ARGUMENT. */
static inline uint64_t syscall_argument(const Syscall *call, Argument which)
{
	return which ? call->arguments[which - FIRST] : 0;
}

static inline void syscall_set_argument(Syscall *call, Argument which, uint64_t value)
{
	call->arguments[which - FIRST] = value;
}

/* For a call with EFFECT_NEEDS_RESTART_SYSCALL: whether to make it anew would lengthen its wait. */
bool syscall_has_relative_timeout(const Syscall *call);
