/* Has the kernel copy a running thread's stack in a timer interrupt, which stops nothing. The timer
 * runs only while the thread does. */
#pragma once

#include <sys/types.h>

#include "arch/snapshot.h"

typedef enum { TICKS_FORBIDDEN, TICKS_SEE_USER_CODE, TICKS_SEE_ALL } TickSight;

/* Opens an idle event on ourselves, or sets -1. The kernel takes milliseconds to get ready for the
 * first one, and stays ready for as long as that is open. */
TickSight ticker_try(int *keeper);

typedef struct Ticker Ticker;

/* Not yet ticking. On failure, errno says why. A small one opens in a fraction of the time, and
 * holds one tick of a shallow stack. */
Ticker *ticker_open(pid_t tid, bool is_small);
void ticker_free(Ticker *ticker);

/* Each of these interrupts the thread's CPU once, and forgets ticks that were not taken. */
void ticker_tick_once(Ticker *ticker, int64_t after_ns);
void ticker_tick_steadily(Ticker *ticker, int64_t period_ns);
void ticker_halt(Ticker *ticker);
bool ticker_has_ticked(Ticker *ticker);
/* How long all but ticks have interrupted it since the last call. */
int64_t ticker_take_cost_ns(Ticker *ticker);

typedef enum {
	TICK_NONE,
	TICK_STACK,
	TICK_IN_KERNEL, /* where we lack the privilege to see */
} Tick;

/* The oldest tick that has not been taken. The snapshot is valid until the next call. A tick in the
 * kernel leaves no record: it shows once a later one comes, or, at the price of interrupting the
 * thread's CPU, if we `insist`. */
Tick ticker_take(Ticker *ticker, bool insist, Snapshot *snapshot, int64_t *time_ns);
