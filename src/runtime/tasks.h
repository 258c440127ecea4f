/* Goroutines and asyncio tasks: work that waits without a thread. They are read while the process
 * runs, so a source reports a stack only if it found the task unmoved afterwards. */
#pragma once

#include "profile/location.h"

enum { MAX_TASKS = 1000000, MAX_TASK_FRAMES = 1024 };

typedef struct {
	const Location *locations; /* leaf first */
	uint32_t count;
	uint32_t own; /* of those; the rest belong to the tasks that await this one */
	StackEnd end;
	bool is_ready; /* to run, as opposed to waiting */
	/* Its thread's sample has its stack, and the locations only go from its root outwards. */
	bool is_on_thread;
	const char *reason; /* as the runtime gives it; may be NULL */
	Location created_by; /* zeros if unknown */
} TaskPlace;

/* A task has its `id` for life, and another `turn` whenever it has run. */
typedef struct {
	/* If so, it has been counted, and needs no `add`. */
	bool (*stays)(void *context, uint64_t id, uint64_t turn);
	/* `place` is NULL for a task that lives, but for which others stand. */
	void (*add)(void *context, uint64_t id, uint64_t turn, const TaskPlace *place);
	void *context;
} TaskSink;

typedef enum {
	TASKS_ABSENT, /* as yet */
	TASKS_READ,
	TASKS_TOO_MANY,
	TASKS_UNREADABLE,
} TasksResult;

static inline uint64_t mix_word(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}
