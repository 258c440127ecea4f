/* Threads and processes that wait for each other. */
#pragma once

#include "profile/profile.h"

typedef struct {
	const Sample *sample; /* its last row; NULL for an outsider */
	const Party *outsider;
	int pid, tid;
	const Resource *resource;
	const Party *awaited;
} CycleStep;

typedef struct {
	GPtrArray *steps; /* each waits for the next, and the last for the first, which is in the
			     run */
	uint32_t shots; /* for which it had lasted when the run ended */
	bool is_deadlock; /* otherwise the run was too short to tell */
} WaitCycle;

/* Of WaitCycle: those that were still there at the end. A cycle that came undone was no deadlock.
 */
GPtrArray *find_wait_cycles(const Profile *profile);
