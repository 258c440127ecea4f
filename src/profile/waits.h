/* What a thread waits on, and for whom. Part of profile.h. */
#pragma once

#include "base/base.h"

typedef enum { STATE_RUNNING, STATE_BLOCKED, STATE_STOPPED, STATE_COUNT } ThreadState;

/* What a blocked thread waits for, going by its system call and the call's arguments. */
typedef enum {
	WAIT_NONE,
	WAIT_LOCK, /* a glibc mutex or rwlock, a priority-inheriting futex or a file lock */
	WAIT_FUTEX, /* any other futex, such as a condition, or a lock with a time limit */
	WAIT_FILE,
	WAIT_SOCKET, /* including a poll of just one connected socket */
	WAIT_PIPE,
	WAIT_TERMINAL,
	WAIT_CHILD,
	WAIT_SLEEP,
	WAIT_POLL, /* poll or select */
	WAIT_EVENT, /* epoll, accept, a signal, an eventfd and their kin */
	WAIT_PAGE_FAULT,
	WAIT_OTHER,
	WAIT_COUNT,
} WaitKind;

typedef enum {
	RESOURCE_OTHER,
	RESOURCE_LOCK,
	RESOURCE_INTERPRETER_LOCK,
	RESOURCE_FUTEX,
	RESOURCE_BARRIER, /* of OpenMP */
	RESOURCE_THREAD,
	RESOURCE_CHILD,
	RESOURCE_FILE,
	RESOURCE_MAPPED_FILE, /* of a page fault */
	RESOURCE_FILE_LOCK,
	RESOURCE_PIPE,
	RESOURCE_LISTENER,
	RESOURCE_CLIENT, /* a connection that was accepted */
	RESOURCE_OUTGOING,
	RESOURCE_SOCKET, /* one of a pair, or of unknown direction */
	RESOURCE_POLL_SET, /* of poll, select or epoll */
	RESOURCE_REPLY, /* such a set, with a request that has not been answered */
	RESOURCE_COUNT,
} ResourceKind;

/* The sockets of an event loop */
typedef struct {
	uint32_t listeners, clients, outgoing;
	uint32_t replies; /* those of the outgoing that owe one */
	bool ignores_client; /* its process has one, and nothing watches for it or for others */
} PollCounts;

typedef struct {
	uint32_t id;
	ResourceKind kind;
	const char *label; /* never NULL */
	uint32_t run;
	const struct ProfileProcess *process; /* for what lies in one's memory; otherwise NULL */
	uint64_t address, inode; /* 0 where there is none */
	bool is_for_writing; /* the wait is for room in it, not for data */
	PollCounts counts;
} Resource;

typedef enum {
	PARTY_HOLDER,
	PARTY_PEER, /* it has the other end */
	PARTY_LISTENER, /* it has yet to accept the connection */
	PARTY_ENDING, /* a child or a thread whose end is awaited */
	PARTY_TEAM, /* the threads that have not reached the barrier */
	PARTY_ROLE_COUNT,
} PartyRole;

/* Whom a thread waits for. The samples say what a party in the run was doing. */
typedef struct Party {
	uint32_t id;
	PartyRole role;
	int pid, tid; /* 0 when unknown; a socket leads only to a process */
	bool is_decisive; /* the wait has no time limit, and nobody else can end it */

	/* The rest is of a process outside the run. */
	const char *name; /* NULL for one that is inside */
	bool is_descendant;
	bool has_state; /* otherwise it has several threads, or is gone */
	ThreadState state;
	WaitKind wait;
	const char *syscall;
	const Resource *resource;
	const struct Party *awaited;
} Party;

/* No chain is followed further. */
enum { MAX_CHAIN = 8 };

/* As the JSON spells them. */
extern const char *const thread_state_names[STATE_COUNT];
extern const char *const wait_kind_names[WAIT_COUNT];
extern const char *const resource_kind_names[RESOURCE_COUNT];
extern const char *const party_role_names[PARTY_ROLE_COUNT];

/* Each of these takes NULL. */

static inline bool is_outsider(const Party *party)
{
	return party && party->name;
}

static inline int holder_tid(const Party *party)
{
	return party && party->role == PARTY_HOLDER ? party->tid : 0;
}

static inline ResourceKind resource_kind(const Resource *resource)
{
	return resource ? resource->kind : RESOURCE_OTHER;
}

static inline const char *resource_label(const Resource *resource)
{
	return resource ? resource->label : NULL;
}

/* Whether it is where a server gets its requests from. */
static inline bool brings_requests(const Resource *resource)
{
	ResourceKind kind = resource_kind(resource);
	return kind == RESOURCE_LISTENER ||
	       (kind == RESOURCE_CLIENT && !resource->is_for_writing) ||
	       (kind == RESOURCE_POLL_SET &&
		(resource->counts.listeners || resource->counts.clients));
}
