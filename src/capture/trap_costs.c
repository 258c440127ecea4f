#include "capture/trap_costs.h"

#include <linux/hw_breakpoint.h>
#include <stdlib.h>

#include "capture/edge_notice.h"
#include "capture/ticker.h"

enum { TRIALS = 5, RING_BYTES = 4096 };
#define TICK_DELAY_NS (50 * NS_PER_US)
#define TICK_PATIENCE_NS (5 * NS_PER_MS)

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t median(int64_t times_ns[TRIALS])
{
	qsort(times_ns, TRIALS, sizeof *times_ns, compare_times);
	return times_ns[TRIALS / 2];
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
	Ticker *ticker = ticker_open(0);
	int64_t times_ns[TRIALS] = { 0 };
	for (int i = 0; ticker && i < TRIALS; i++)
		times_ns[i] = time_one_tick(ticker);
	ticker_free(ticker);
	return median(times_ns);
}

static __attribute__((noinline)) void pass_edge(void)
{
	__asm__ volatile("");
}

int64_t measure_edge_ns(void)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = (uintptr_t)pass_edge,
		.bp_len = sizeof(long),
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	notice_request_hits(&attributes, true);
	g_autoptr(PerfRing) ring = perf_ring_new(perf_open(&attributes, 0, -1), RING_BYTES);
	void (*volatile pass)(void) = pass_edge;
	int64_t times_ns[TRIALS] = { 0 };
	for (int i = 0; ring && i < TRIALS; i++) {
		int64_t began_ns = now_ns();
		pass();
		times_ns[i] = now_ns() - began_ns;
	}
	return median(times_ns);
}
