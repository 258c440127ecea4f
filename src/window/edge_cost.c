#include "window/edge_cost.h"

#include <linux/hw_breakpoint.h>

#include "arch/machine.h"
#include "capture/trap_cost.h"
#include "window/edge_notice.h"

enum { RING_BYTES = 4096 };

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
		.bp_len = BREAKPOINT_BYTES,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	notice_request_hits(&attributes, true);
	g_autoptr(PerfRing) ring = perf_ring_new(perf_open(&attributes, 0, -1), RING_BYTES);
	void (*volatile pass)(void) = pass_edge;
	int64_t times_ns[TRAP_TRIALS] = { 0 };
	for (int i = 0; ring && i < TRAP_TRIALS; i++) {
		int64_t began_ns = now_ns();
		pass();
		times_ns[i] = now_ns() - began_ns;
	}
	return median_of_trials(times_ns);
}
