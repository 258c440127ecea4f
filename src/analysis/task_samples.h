/* Makes a profile's task samples, of the tasks that waited and of the threads that ran the rest. */
#pragma once

#include "profile/profile.h"

/* What became of the tasks that stood at one place. */
typedef struct {
	uint64_t departures, endings;
	uint32_t unbroken; /* how many stayed throughout the run */
} TaskHistory;

typedef struct {
	Sample sample; /* with its stack, group, state, reason and creator */
	uint32_t own_depth; /* the rest of the stack is of the tasks that await it */
	bool is_on_thread; /* and so its stack goes from its root outwards */
	TaskHistory history;
} TaskKind;

typedef struct {
	uint32_t shot, count, tasks;
	double time;
	TaskKind *kind;
} TaskCount;

/* The frame in which it began. */
const Frame *task_root(const Stack *stack, uint32_t own_depth);
/* `kinds` is of TaskKind, and `counts` of TaskCount, by shot. The threads' samples must be in. */
void add_task_samples(Profile *profile, const GPtrArray *kinds, const GArray *counts);
