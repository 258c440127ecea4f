/* Tells the tasks that are at work from the thousands that are not. */
#pragma once

#include "analysis/task_samples.h"

/* Whether these samples are of many tasks, and nearly all of that whole. */
bool is_crowd(const Profile *profile, uint64_t samples, uint64_t whole);
/* On average, none to speak of. */
bool are_few_tasks(const Profile *profile, uint64_t samples);

/* Adds those that were on no thread, once the others are in, and marks the idle among both. */
void add_waiting_tasks(Profile *profile, const GPtrArray *kinds, const GArray *counts);
