/* Runs another library's code that may never return, without a signal or a cancellation that the
 * program around us could notice. */
#pragma once

#include "base/base.h"

/* The function shares our memory and has a stack of 256 MiB. It may be ended at any instruction,
 * so it must neither allocate nor take a lock. Returns whether it came to its end in time. */
bool run_bounded(void (*function)(void *), void *context, int64_t most_cpu_ns);
/* Ends that function from within. */
void abandon_bounded(void);
