#include "capture/trap_cost.h"

#include <stdlib.h>

#include "capture/ticker.h"

#define TICK_DELAY_NS (50 * NS_PER_US)
#define TICK_PATIENCE_NS (5 * NS_PER_MS)

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t median_of_trials(int64_t times_ns[TRAP_TRIALS])
{
	qsort(times_ns, TRAP_TRIALS, sizeof *times_ns, compare_times);
	return times_ns[TRAP_TRIALS / 2];
}

/* The longest that the clock was kept from being read, until the tick had come. */
static int64_t time_one_tick(Ticker *ticker)
{
	ticker_tick_once(ticker, TICK_DELAY_NS);
	Snapshot snapshot;
	int64_t longest_ns = 0, last_ns = now_ns(), deadline_ns = last_ns + TICK_PATIENCE_NS,
		unused;
	for (bool has_come = false; !has_come && last_ns < deadline_ns;) {
		has_come = ticker_take(ticker, false, &snapshot, &unused) != TICK_NONE;
		int64_t current_ns = now_ns();
		longest_ns = MAX(longest_ns, current_ns - last_ns);
		last_ns = current_ns;
	}
	return longest_ns;
}

int64_t measure_tick_ns(void)
{
	Ticker *ticker = ticker_open(0, false);
	int64_t times_ns[TRAP_TRIALS] = { 0 };
	for (int i = 0; ticker && i < TRAP_TRIALS; i++)
		times_ns[i] = time_one_tick(ticker);
	ticker_free(ticker);
	return median_of_trials(times_ns);
}
