/* Who holds the locks that threads wait for, and which threads wait for each other. */
#pragma once

#include "analysis/places.h"
#include "analysis/view.h"

typedef struct {
	const char *name;
	uint64_t waiting_samples;
	uint64_t shots; /* in which a ranked thread waited for it */
	Place holder; /* its holder's commonest place, and in how many of those shots; may be zeros
		       */
} ContendedLock;

/* The rows are ContendedLocks, the most waited for first. `places` is from place_stacks. */
KeyedRows *find_contended_locks(const Selection *selection, const Place *places);

/* Each thread waits for a lock that the next one holds, and the last for the first one's. */
typedef struct {
	GPtrArray *waiters; /* of Sample: the last row of each thread */
	uint32_t shots; /* for which it had lasted when the run ended */
	bool is_deadlock; /* otherwise the run was too short to tell */
} LockCycle;

/* Of LockCycle: those that were still there at the end. A cycle that came undone was no deadlock.
 */
GPtrArray *find_lock_cycles(const Profile *profile);
