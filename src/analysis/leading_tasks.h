/* Whether goroutines or asyncio tasks lead a report, and which of them. */
#pragma once

#include "analysis/view.h"

/* Of a task: otherwise it is a goroutine. */
bool is_of_asyncio(const Stack *stack);
/* Whether their waits explain more than the threads do, and the view asks nothing of those. */
bool are_tasks_first(const Selection *threads, const View *view);
/* A group that takes nearly all of the ranking by its numbers alone, or NULL. */
const ProfileThread *find_crowd(const Selection *tasks);
