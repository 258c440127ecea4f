/* Takes the stacks of running threads with perf events, which pause nothing. */
#pragma once

#include "capture/ticker.h"
#include "record/parts.h"

/* Of a run */
typedef struct {
	TickSight sight;
	int keeper; /* see ticker_try */
	int64_t tick_ns; /* what one costs a thread */
	bool is_short; /* of memory to lock, so threads take turns */
} Tickers;

typedef struct {
	Ticker *ticker;
	uint32_t program; /* for which it was opened */
	bool was_newborn; /* when its first tick was asked for */
	bool is_small, is_due, is_steady;
	int64_t period_ns, started_ns, poll_ns;
	uint64_t started_run_ns; /* the thread's CPU time then */
	int64_t aim_ns; /* of a newborn's */
	int64_t refused_ns; /* the shot for which no ticker could be had */
	bool was_queued; /* a tick did not come because the thread did not get its CPU */
	Schedstat when_queued;
	double rate_hz;
	GQueue spare; /* of RawStack: steady ticks that no shot has needed yet */
	RawStack *latest;
} Ticking;

void tickers_init(Tickers *tickers);
void tickers_clear(Tickers *tickers);

/* Arranges for a tick to fill the thread's pending rows. False if it can have none just now. */
bool request_tick(WatchedThread *thread);
/* Asks for one even before the first look, which takes as long as some threads live. It is to
 * come at `aim_ns`, or at once. */
void tick_newborn(WatchedThread *thread, int64_t aim_ns);
/* Takes the ticks that have come. Returns when to call again. */
int64_t collect_ticks(WatchedThread *thread);
void stop_ticking(WatchedThread *thread);

/* Fails, with the cause and the remedy, if we may not have ticks of this thread. */
bool check_ticks(pid_t tid, GError **error);
