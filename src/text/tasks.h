/* What the text says of goroutines and asyncio tasks beyond their ranking. */
#pragma once

#include "text/sections.h"

/* "goroutine" or "task" */
const char *task_noun(const Stack *stack);
/* "16 goroutines at work on average, 3,012 idle." */
void describe_tasks(GString *line, const Profile *tasks);

void print_unbroken_waits(Page *page, const Subject *subject);
