/* The process at the other end of a pipe or a socket, and the holder of a file's lock. */
#pragma once

#include "wait/openers.h"
#include "wait/wait.h"

typedef struct {
	pid_t pid; /* 0 if none was found, or several are as likely */
	bool is_alone; /* a search of the whole machine found no other */
	bool is_pending; /* ask again when a search is complete */
} Counterpart;

/* The whole machine is searched only if nothing is found nearby, or if the wait `has_lasted`. */
Counterpart find_other_end(Openers *openers, const Wait *wait, pid_t waiter, bool has_lasted);
/* A lock changes hands, so only a search since that time counts. */
Counterpart find_lock_holder(Openers *openers, const Wait *wait, pid_t waiter, int64_t since_ns);

/* From the text of an fdinfo: whether a lock there is in the way. *locker is who took it, or 0. */
bool parse_conflicting_lock(const char *text, const FileLock *wanted, pid_t *locker);
/* From the text of /proc/locks: who is in the way of this waiter; or 0. */
pid_t parse_listed_holder(const char *text, pid_t waiter, uint64_t inode);
