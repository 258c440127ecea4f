/* Tells the tasks that are at work from the thousands that are not. */
#pragma once

#include "analysis/task_samples.h"

/* Adds those that were on no thread, once the others are in, and marks the idle among both. */
void add_waiting_tasks(Profile *profile, const GPtrArray *kinds, const GArray *counts);
