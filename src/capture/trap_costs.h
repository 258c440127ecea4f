/* What a tick and an edge take from a thread. That differs tenfold among machines, so it is
 * measured, on ourselves, in about a millisecond. Each is 0 if it cannot be. */
#pragma once

#include "base/base.h"

int64_t measure_tick_ns(void);
int64_t measure_edge_ns(void);
