/* Tells where a thread that queues for a CPU left its last one. That may be in a call, from which
 * it was woken or in which it gave way, and which it would have left by the time of a tick. */
#pragma once

#include "capture/switch_log.h"
#include "record/parts.h"
#include "record/recording.h"

/* Of a run */
typedef struct {
	int logs;
} Queueings;

typedef struct {
	PerfRing *log; /* only while it often queues */
	int64_t seen_ns; /* when it was last found running */
	bool was_in_call; /* and queued there then, so a tick would be wrong */
	bool may_be_in_call; /* still, so a pause is wanted at once */
	bool is_due_for_trial; /* so its queueing is no reason to do without a pause */
	bool switches_too_often; /* for a log, and so of its own doing */
	int64_t weighed_ns, turns; /* when that was judged, and how many it has had since */
	RawStack *stack; /* the last that was read, */
	int64_t left_ns; /* and when it had left its CPU there */
} Queueing;

/* Returns its stack if it is off its CPU and the log has its registers. The caller releases it. */
RawStack *queueing_note_running(WatchedThread *thread, int64_t seen_ns);
/* At every look. */
void queueing_expire(WatchedThread *thread);
void queueing_clear(WatchedThread *thread);
