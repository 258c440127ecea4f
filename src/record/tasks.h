/* Counts a process's goroutines or asyncio tasks in each shot, by where they stand. */
#pragma once

#include "record/parts.h"

/* Of a process */
typedef struct {
	GHashTable *sites; /* a set of TaskSite; NULL until it has had tasks */
	GHashTable *tracks; /* by a task's id */
	GPtrArray *occupied; /* of TaskSite, in this shot */
	uint32_t program;
	guint seen; /* tasks, in this shot */
	int64_t began_ns, shot_ns;
} TaskWatch;

void task_watch_clear(TaskWatch *watch);
/* Does nothing if that has been done in this shot, or if no runtime with tasks is known yet. */
void look_at_tasks(WatchedProcess *process);
