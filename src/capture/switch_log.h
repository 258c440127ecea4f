/* Has the kernel note when a thread leaves its CPU, why, and where. */
#pragma once

#include "arch/snapshot.h"
#include "capture/perf_ring.h"

/* NULL on failure. It keeps only the newest entries. Registers take the right to see into the
 * kernel. */
PerfRing *switch_log_open(pid_t tid, bool with_registers);

typedef struct {
	int64_t time_ns;
	bool was_to_wait; /* otherwise it stayed runnable */
	bool has_registers;
	Snapshot snapshot; /* without a stack */
} Departure;

/* Whether at this recent time it was off its CPU, and if so how it had left. False if unknown. */
bool switch_log_find_departure(const PerfRing *log, int64_t time_ns, Departure *departure);
