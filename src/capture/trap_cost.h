/* What a trap into the kernel takes from a thread. That differs tenfold among machines, so it is
 * measured, on ourselves, in about a millisecond. */
#pragma once

#include <stdint.h>

enum { TRAP_TRIALS = 5 };

int64_t median_of_trials(int64_t times_ns[TRAP_TRIALS]);
/* 0 if no tick can be had. */
int64_t measure_tick_ns(void);
