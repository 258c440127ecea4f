/* Works out what a blocked thread is waiting for. */
#pragma once

#include "process/address_space.h"
#include "profile/profile.h"
#include "wait/sockets.h"

typedef struct {
	WaitKind kind;
	const char *syscall;
	char *target; /* a path, a peer, a pipe or a child; NULL for none, and for a futex */
	uint64_t futex; /* its address in the process */
	bool holder_is_known; /* whether lock_holder can tell */
	bool inherits_priority;
} Wait;

/* What explain_wait needs to know of the process. */
typedef struct {
	const Task *task;
	AddressSpace *space;
	SocketTable *sockets;
} WaitContext;

Wait explain_wait(const WaitContext *context, const Syscall *call, uint64_t pc);

/* The thread, by its id inside the process, that holds the lock now; or 0. */
pid_t lock_holder(AddressSpace *space, const Wait *wait);
