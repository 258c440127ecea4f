/* What the text says of goroutines and asyncio tasks beyond their ranking. */
#pragma once

#include "text/sections.h"

/* "goroutine" or "task" */
const char *task_noun(const Stack *stack);
/* "16 goroutines at work on average, 3,012 idle." */
void describe_tasks(GString *line, const Profile *tasks);
/* Whether their waits explain more than the threads do, and the view asks nothing of those. */
bool are_tasks_first(const Selection *threads, const View *view);
/* A group that takes nearly all of the ranking by its numbers alone, or NULL. */
const ProfileThread *find_crowd(const Selection *tasks);

void print_unbroken_waits(Page *page, const Subject *subject);
