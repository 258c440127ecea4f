#pragma once

#include <stdint.h>

/* What passing a breakpoint costs a thread, going by our own; 0 if none can be had. */
int64_t measure_edge_ns(void);
