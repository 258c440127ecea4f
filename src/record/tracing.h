/* The threads of ours that trace.
 *
 * Each step has a thread of its own, because only its end can release a thread that will not stop.
 * That also keeps our changes of CPU and of scheduling away from the caller. A thread that has a
 * mend in hand when its step is over stays behind to finish it. */
#pragma once

#include <signal.h>

#include "capture/pause.h"
#include "capture/placement.h"

typedef struct {
	Tracer *tracer; /* of the step that is running */
	GPtrArray *lingering;
	bool holds_off_suspension;
	sigset_t suspensions; /* those that we have blocked, and the caller had not */
} Tracing;

/* Returns the mends that are still open, of Mend. */
typedef GPtrArray *(*StepFunction)(void *context);

void tracing_init(Tracing *tracing);
/* Cuts short the mends that are still open. */
void tracing_clear(Tracing *tracing);

/* Returns when `step` has, which should be by `end_ns`. False, with errno, if it could not start.
 */
bool tracing_run(Tracing *tracing, Placement *placement, StepFunction step, void *context,
		 int64_t end_ns);
/* Whether a mend is still open. Until none is, the calling thread cannot be suspended. */
bool tracing_lingers(Tracing *tracing);
