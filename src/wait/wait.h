/* One wait of one thread, as far as its system call and the arguments show it. */
#pragma once

#include "process/task.h"
#include "profile/waits.h"
#include "wait/sockets.h"

/* Where to look for the party that is waited for */
typedef enum {
	LEAD_NONE,
	LEAD_MUTEX,
	LEAD_INHERITING_MUTEX,
	LEAD_RWLOCK,
	LEAD_INTERPRETER,
	LEAD_SCRIPT_LOCK,
	LEAD_RUNTIME_LOCK, /* such as Java's; the id is the waiter's own */
	LEAD_THREAD,
	LEAD_CHILD,
	LEAD_PIPE,
	LEAD_SOCKET,
	LEAD_LISTENER,
	LEAD_FILE_LOCK,
} LeadKind;

typedef struct {
	bool is_flock, is_shared; /* flock and fcntl do not see each other's locks */
	uint64_t first, last; /* bytes */
} FileLock;

typedef struct {
	LeadKind kind;
	bool is_decisive; /* if only one party is found */
	pid_t id; /* of a child; or of a thread, as its process knows it */
	char *link; /* what the party has open, as /proc/PID/fd gives it */
	FileLock lock;
} Lead;

typedef struct {
	WaitKind kind;
	Syscall call; /* as it was made, before any restart */
	Resource resource; /* it owns the label, which is NULL for a futex, and for nothing */
	Lead lead;
	int64_t lifetime_ns; /* after which this may be outdated though the thread has not run; or 0
			      */
} Wait;

/* A lifetime that is over by the next shot */
enum { ONE_SHOT_NS = 1 };

void wait_clear(Wait *wait);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wait, wait_clear)

typedef struct PollSets PollSets;

/* What is needed of the process. */
typedef struct {
	const Task *task;
	ReadFunction read;
	void *memory;
	SocketTable *sockets;
	PollSets *poll_sets; /* NULL to leave them unread */
	bool is_only_thread;
} WaitContext;

static inline bool read_object(const WaitContext *context, uint64_t address, void *object,
			       size_t size)
{
	return context->read(context->memory, address, object, size) == size;
}

/* Leads to the process at its other end, if that is on this machine. */
void lead_to_peer(Lead *lead, const SocketInfo *info);
