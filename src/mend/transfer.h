/* Calls that a stop can make return early, with part of their work done. */
#pragma once

#include <sys/socket.h>

#include "process/descriptor.h"

/* A thread, and a way to read its memory. */
typedef struct {
	const Task *task;
	ReadFunction read;
	void *source;
} Caller;

bool caller_read(const Caller *caller, uint64_t address, void *object, size_t size);

typedef struct {
	Syscall call;
	const SyscallTraits *traits;
	Descriptor descriptor;
	SocketFacts socket;
	int64_t result; /* as the program would see it now */
	int64_t goal; /* the least that it would have seen without a stop */
	int64_t capacity; /* the most, which is more for a read that waits only for a minimum */
} Transfer;

typedef enum {
	TRANSFER_WHOLE, /* or short by nature */
	TRANSFER_CUT,
	TRANSFER_REPEATABLE, /* cut, and it has changed nothing that matters */
	TRANSFER_IN_DOUBT, /* either cut or timed out */
} TransferVerdict;

/* For a call that has returned `result`, which is 0 if it is still blocked. */
TransferVerdict transfer_judge(Transfer *transfer, const Caller *caller, const Syscall *call,
			       int64_t result);

/* Of struct iovec: the memory of a buffer, a vector or a message. The caller frees the array. */
GArray *transfer_spans(const Transfer *transfer, const Caller *caller, uint64_t *vector_address);
/* The same for any vector. */
GArray *read_spans(const Caller *caller, uint64_t vector_address, uint64_t count);
/* Removes so many bytes from the front, and returns how many spans that took whole. */
guint skip_spans(GArray *spans, uint64_t bytes);

/* Whether the last of several messages that were moved is only a part. If so, reads it. */
bool transfer_has_partial_message(const Transfer *transfer, const Caller *caller,
				  struct mmsghdr *message, uint64_t *address);
