#include <math.h>

#include "record/recording.h"
#include "record/schedule.h"
#include "unit.h"

static ThreadRecord *new_thread(void)
{
	ProcessRecord *process = process_record_new(1);
	ThreadRecord *thread = thread_record_new(process, 1);
	process_record_release(process);
	return thread;
}

/* One thread never moves. The other has a new stack in every shot. */
static void shoot(Recording *recording, ThreadRecord *thread, Row **resting, int64_t time)
{
	recording_begin_shot(recording, time);
	Row *row = *resting ? recording_repeat_row(recording, *resting, NULL, NULL)
			    : recording_add_row(recording, thread, STATE_BLOCKED);
	if (!row->stack)
		row->stack = recording_stack(recording, NULL, 0, END_ROOT);
	row = g_rc_box_acquire(row);
	g_clear_pointer(resting, row_release);
	*resting = row;
	recording_add_row(recording, thread, STATE_RUNNING)->stack =
		recording_stack(recording, &(Location){ .address = time }, 1, END_ROOT);
}

static void thinning_keeps_every_shot_whole_and_frees_the_rest(void **state)
{
	Recording *recording = recording_new(false);
	ThreadRecord *thread = new_thread();
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	Row *resting = NULL;
	for (int time = 0; time < 5000; time++) {
		shoot(recording, thread, &resting, time);
		if (g_rand_int_range(random, 0, 40) == 0)
			recording_halve(recording, g_rand_boolean(random));
		uint32_t samples[STATE_COUNT] = { 0 };
		for_each (Row, row, recording->rows) {
			samples[row->state] += row->count;
			if (row->state == STATE_RUNNING)
				assert_int_equal(
					row->stack->locations[0].address,
					g_array_index(recording->shots, Shot, row->shot).time_ns);
		}
		assert_int_equal(samples[STATE_RUNNING], recording->counted_shots);
		assert_int_equal(samples[STATE_BLOCKED], recording->counted_shots);
		assert_int_equal(g_hash_table_size(recording->stacks),
				 recording->counted_shots + 1);
	}
	row_release(resting);
	thread_record_release(thread);
	recording_free(recording);
}

static void picked_shots_are_as_many_as_wanted_and_even(void **state)
{
	Recording *recording = recording_new(false);
	ThreadRecord *thread = new_thread();
	for (uint32_t shots = 1; shots < 200; shots++) {
		recording_begin_shot(recording, shots);
		recording_add_row(recording, thread, STATE_RUNNING);
		g_autofree uint32_t *picked_before = recording_pick_shots(recording, 50);
		assert_int_equal(picked_before[shots], MIN(shots, 50));
		for (uint32_t i = 0; i < shots; i++)
			assert_true(fabs(picked_before[i] - (double)i * MIN(shots, 50) / shots) <=
				    0.5);
	}
	thread_record_release(thread);
	recording_free(recording);
}

static void gaps_are_exponential(void **state)
{
	enum { GAPS = 20000 };
	g_auto(Schedule) schedule;
	schedule_init(&schedule, &(RecordOptions){ .rate_hz = 100 }, 5, 0);
	int longer_than_mean = 0;
	for (int i = 0; i < GAPS; i++) {
		int64_t before_ns = schedule.next_ns;
		schedule_advance(&schedule, before_ns);
		longer_than_mean += schedule.next_ns - before_ns > 10 * NS_PER_MS;
	}
	assert_float_equal(schedule.next_ns / 1e9, GAPS / 100.0, 5);
	assert_float_equal((double)longer_than_mean / GAPS, exp(-1), 0.015);
}

static void gaps_that_leave_time_to_work_keep_the_rate(void **state)
{
	g_auto(Schedule) schedule;
	schedule_init(&schedule, &(RecordOptions){ .rate_hz = 500 }, 5, 0);
	schedule.leaves_time_to_work = true;
	for (int i = 0; i < 20000; i++) {
		int64_t before_ns = schedule.next_ns;
		schedule_advance(&schedule, before_ns);
		assert_true(schedule.next_ns - before_ns > NS_PER_MS);
	}
	assert_float_equal(schedule.next_ns / 1e9, 40, 0.5);
}

static void spread_shots_all_fit_into_their_time(void **state)
{
	for (int seed = 0; seed < 200; seed++) {
		g_auto(Schedule) schedule;
		schedule_init(&schedule,
			      &(RecordOptions){ .shots = 1 + seed, .duration_ns = NS_PER_S }, seed,
			      0);
		int shots = 0;
		for (; schedule.next_ns <= schedule.end_ns; shots++)
			schedule_advance(&schedule, schedule.next_ns);
		assert_int_equal(shots, 1 + seed);
		assert_true(schedule.end_ns <= NS_PER_S);
	}
}

static void an_attached_run_waits_only_so_long_for_the_next_window(void **state)
{
	g_auto(Schedule) schedule;
	schedule_init(&schedule, &(RecordOptions){ .shots = 50, .windows.during = "f" }, 1, 0);
	assert_int_equal(schedule.end_ns, 60 * NS_PER_S);
	schedule_note_window(&schedule, 10 * NS_PER_S);
	assert_int_equal(schedule.end_ns, 70 * NS_PER_S);
}

static void shots_are_picked_by_weight_also_after_halving(void **state)
{
	Recording *recording = recording_new(false);
	ThreadRecord *thread = new_thread();
	Row *resting = NULL;
	/* The first 600 weigh as much as the last 200. */
	for (int time = 0; time < 800; time++) {
		shoot(recording, thread, &resting, time);
		recording_weigh_shots(recording, time < 600 ? 1 : time % 2 ? 5 : 1, 0);
	}
	for (guint light = 600; light >= 300; light /= 2) {
		g_autofree uint32_t *picked_before = recording_pick_shots(recording, 100);
		assert_int_equal(picked_before[light], 50);
		assert_int_equal(picked_before[recording->shots->len], 100);
		recording_halve(recording, true);
	}
	row_release(resting);
	thread_record_release(thread);
	recording_free(recording);
}

static void overdue_shots_go_to_the_nearer_one_that_was_taken(void **state)
{
	g_auto(Schedule) schedule;
	schedule_init(&schedule, &(RecordOptions){ .rate_hz = 1000 }, 1, 0);
	schedule.next_ns = 10 * NS_PER_MS;
	Arrears slight = schedule_catch_up(&schedule, 0, 12 * NS_PER_MS);
	assert_true(slight.nearer_last == 0 && slight.nearer_this == 0);
	Arrears arrears = schedule_catch_up(&schedule, 0, 100 * NS_PER_MS);
	assert_float_equal(arrears.nearer_last, 40, 1e-6);
	assert_float_equal(arrears.nearer_this, 50, 1e-6);
	assert_int_equal(schedule.next_ns, 100 * NS_PER_MS);
}

static void a_long_shot_is_no_hold_up(void **state)
{
	for (int64_t busy_ns = 0; busy_ns <= NS_PER_S; busy_ns += NS_PER_S) {
		g_auto(Schedule) schedule;
		schedule_init(&schedule, &(RecordOptions){ .rate_hz = 1000 }, 1, 0);
		schedule.next_ns = 0;
		schedule.busy_ns = busy_ns;
		schedule_advance(&schedule, NS_PER_S);
		assert_int_equal(schedule.skipped_ns, busy_ns ? 0 : NS_PER_S);
	}
}

static void a_shot_that_a_crowded_cpu_made_late_counts_as_one_gap_unseen(void **state)
{
	g_auto(Schedule) schedule;
	schedule_init(&schedule, &(RecordOptions){ .rate_hz = 100 }, 1, 0);
	schedule.next_ns = NS_PER_S;
	schedule_note_delay(&schedule, 0);
	schedule_note_delay(&schedule, NS_PER_S + 100 * NS_PER_US);
	assert_int_equal(schedule.delayed_ns, 0);
	schedule_note_delay(&schedule, NS_PER_S + 50 * NS_PER_MS);
	assert_int_equal(schedule.delayed_ns, 10 * NS_PER_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thinning_keeps_every_shot_whole_and_frees_the_rest),
		cmocka_unit_test(picked_shots_are_as_many_as_wanted_and_even),
		cmocka_unit_test(shots_are_picked_by_weight_also_after_halving),
		cmocka_unit_test(overdue_shots_go_to_the_nearer_one_that_was_taken),
		cmocka_unit_test(a_long_shot_is_no_hold_up),
		cmocka_unit_test(a_shot_that_a_crowded_cpu_made_late_counts_as_one_gap_unseen),
		cmocka_unit_test(gaps_are_exponential),
		cmocka_unit_test(gaps_that_leave_time_to_work_keep_the_rate),
		cmocka_unit_test(spread_shots_all_fit_into_their_time),
		cmocka_unit_test(an_attached_run_waits_only_so_long_for_the_next_window),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
