#include <unistd.h>

#include "capture/switch_log.h"
#include "unit.h"

static bool shows_wait(const PerfRing *log, int64_t time_ns)
{
	Departure departure;
	return switch_log_find_departure(log, time_ns, &departure) && departure.was_to_wait;
}

static void the_log_tells_a_wait_from_running_also_once_it_is_full(void **state)
{
	PerfRing *log = switch_log_open(0, false);
	if (!log) {
		print_message("perf events are forbidden\n");
		skip();
	}
	int waits_shown = 0;
	assert_false(shows_wait(log, now_ns()));
	for (int nap = 0; nap < 400; nap++) {
		int64_t began_ns = now_ns();
		sleep_until(began_ns + NS_PER_MS);
		waits_shown += shows_wait(log, began_ns + 900 * NS_PER_US);
		assert_false(shows_wait(log, began_ns));
		assert_false(shows_wait(log, now_ns()));
	}
	/* Not all, as it can be preempted on its way to sleep. The log holds 128 naps. */
	assert_true(waits_shown > 200);
	perf_ring_free(log);
}

/* Its records have two sizes, so they wrap at every offset. */
static void it_has_the_registers_with_which_a_thread_left(void **state)
{
	PerfRing *log = switch_log_open(0, true);
	if (!log) {
		print_message("perf events may not see into the kernel\n");
		skip();
	}
	int waits_shown = 0;
	for (int nap = 0; nap < 400; nap++) {
		int64_t began_ns = now_ns();
		sleep_until(began_ns + NS_PER_MS);
		Departure departure;
		if (!switch_log_find_departure(log, began_ns + 900 * NS_PER_US, &departure) ||
		    !departure.was_to_wait)
			continue;
		waits_shown++;
		assert_true(departure.has_registers);
		uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
		assert_in_range(departure.snapshot.registers.values[REGISTER_SP], frame - 8192,
				frame);
	}
	assert_true(waits_shown > 200);
	perf_ring_free(log);
}

/* As a ring of 16 KiB is, where pages have 64. */
static void a_ring_that_is_smaller_than_a_page_repeats_no_record(void **state)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .sample_period = 100 * NS_PER_US,
					      .sample_type = PERF_SAMPLE_TIME,
					      .exclude_kernel = true };
	g_autoptr(PerfRing) ring = perf_ring_new(perf_open(&attributes, 0, -1), 512);
	if (!ring) {
		print_message("perf events are forbidden\n");
		skip();
	}
	uint64_t last_ns = 0;
	for (size_t bytes = 0; bytes < 2 * (size_t)getpagesize();) {
		const struct perf_event_header *record = perf_ring_next(ring);
		if (!record || record->type != PERF_RECORD_SAMPLE)
			continue;
		uint64_t time_ns = *(const uint64_t *)(record + 1);
		assert_true(time_ns > last_ns);
		last_ns = time_ns;
		bytes += record->size;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_log_tells_a_wait_from_running_also_once_it_is_full),
		cmocka_unit_test(it_has_the_registers_with_which_a_thread_left),
		cmocka_unit_test(a_ring_that_is_smaller_than_a_page_repeats_no_record),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
