#include "analysis/rank.h"
#include "stacks.h"
#include "unit.h"

static const RankedRow *row_of(const Ranking *ranking, const char *function)
{
	for_each (RankedRow, row, ranking->rows)
		if (g_str_equal(row->frame->function, function))
			return row;
	fail_msg("no row for %s", function);
	return NULL;
}

static int rows_of(const Ranking *ranking, const char *function)
{
	int count = 0;
	for_each (RankedRow, row, ranking->rows)
		count += g_str_equal(row->frame->function, function);
	return count;
}

static Ranking *rank_all(const Profile *profile, RankKey key)
{
	g_autoptr(Selection) selection = select_samples(profile, &(View){ 0 });
	return rank(selection, key);
}

static void wilson_interval_has_its_known_values(void **state)
{
	assert_float_equal(wilson_interval(0.3, 50).low, 0.191, 0.0005);
	assert_float_equal(wilson_interval(0.3, 50).high, 0.438, 0.0005);
	assert_true(wilson_interval(0, 10).low == 0 && wilson_interval(1, 10).high == 1);
	assert_float_equal(wilson_interval(0, 10).high, 0.2775, 0.0005);
}

static Interval range_of_first(const Profile *profile, RankKey key)
{
	g_autoptr(Ranking) ranking = rank_all(profile, key);
	return ((RankedRow *)ranking->rows->pdata[0])->interval;
}

static void assert_range(Interval range, double low, double high)
{
	assert_float_equal(range.low, low, 1e-6);
	assert_float_equal(range.high, high, 1e-6);
}

static void what_was_not_seen_goes_into_the_range(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks("work:1 30\nrest:2 10\n");
	Interval plain = wilson_interval(0.75, 40), halved = wilson_interval(0.75, 20);
	assert_range(range_of_first(profile, RANK_BY_FUNCTION), plain.low, plain.high);

	profile->summary.independent_shots = 20;
	assert_range(range_of_first(profile, RANK_BY_FUNCTION), halved.low, halved.high);
	profile->summary.independent_shots = 40;
	profile->summary.unseen_seconds = profile->summary.wall_seconds / 2;
	assert_range(range_of_first(profile, RANK_BY_FUNCTION), plain.low / 2,
		     plain.high / 2 + 0.5);
}

static void samples_that_share_a_pause_are_fewer_draws(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks("work:1 30\nrest:2 30\n");
	Interval plain = wilson_interval(0.5, 60), shared = wilson_interval(0.5, 20);
	profile->summary.pauses = 60;
	assert_range(range_of_first(profile, RANK_BY_FUNCTION), plain.low, plain.high);
	profile->summary.pauses = 30;
	assert_range(range_of_first(profile, RANK_BY_FUNCTION), shared.low, shared.high);
}

static void unseen_running_was_left_out_or_taken_for_waiting(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks("work:1 20\nrest:2 20\n");
	Interval plain = wilson_interval(0.5, 40);
	profile->summary.unseen_running_seconds = profile->summary.wall_seconds / 4;
	assert_range(range_of_first(profile, RANK_BY_FUNCTION), plain.low / 1.25,
		     (plain.high + 0.25) / 1.25);
	for_each_sample (sample, profile)
		sample->state = STATE_BLOCKED;
	assert_range(range_of_first(profile, RANK_BY_FUNCTION), plain.low - 0.25,
		     plain.high + 0.25);
}

static void missed_samples_widen_each_row_and_come_last(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks("work:1 30\nrest:2 10\n");
	const Frame *miss = profile_add_frame(profile, &(Frame){ .function = MISSED_FUNCTION });
	Sample missed = *profile_sample(profile, 0);
	missed.stack = profile_add_stack(profile, &miss, 1, END_MISSED);
	for (missed.shot = 40; missed.shot < 100; missed.shot++)
		profile_add_sample(profile, &missed);
	profile->summary.shots = 100;
	assert_range(range_of_first(profile, RANK_BY_FUNCTION), wilson_interval(0.3, 100).low,
		     wilson_interval(0.9, 100).high);
	assert_range(range_of_first(profile, RANK_BY_THREAD), wilson_interval(1, 100).low, 1);
}

static void recursion_counts_once_per_sample(void **state)
{
	g_autoptr(Profile) profile =
		profile_from_stacks("main:1;walk:5;odd:9;walk:5;odd:9;walk:6 3\n"
				    "main:2;print:7 1\n");
	g_autoptr(Ranking) functions = rank_all(profile, RANK_BY_FUNCTION);
	assert_int_equal(row_of(functions, "walk")->samples, 3);
	assert_int_equal(row_of(functions, "walk")->self_samples, 3);
	assert_int_equal(row_of(functions, "main")->samples, 4);
	assert_int_equal(row_of(functions, "main")->self_samples, 0);
	g_autoptr(Ranking) sites = rank_all(profile, RANK_BY_SITE);
	assert_int_equal(row_of(sites, "odd")->samples, 3);
}

static void a_line_has_a_site_for_each_callee(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks("main:1;f 3\nmain:1;g 2\nmain:1 1\n");
	g_autoptr(Ranking) sites = rank_all(profile, RANK_BY_SITE);
	g_autoptr(Ranking) lines = rank_all(profile, RANK_BY_LINE);
	assert_int_equal(rows_of(sites, "main"), 3);
	assert_int_equal(rows_of(lines, "main"), 1);
	assert_int_equal(row_of(lines, "main")->self_samples, 1);
}

static void without_lines_calls_go_by_offset_and_own_time_by_function(void **state)
{
	g_autoptr(Profile) profile =
		profile_from_stacks("main+10;f+1 1\nmain+10;f+2 1\nmain+20;f+3 1\n");
	g_autoptr(Ranking) sites = rank_all(profile, RANK_BY_SITE);
	assert_int_equal(rows_of(sites, "main"), 2);
	assert_int_equal(rows_of(sites, "f"), 1);
}

static void a_name_in_two_files_is_two_functions_unless_they_share_an_entry(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks("run:1=/a.c 1\nrun:1=/b.c 1\n");
	const char *files[] = { "gram.y", "gram.c" };
	for (uint64_t i = 0; i < G_N_ELEMENTS(files); i++) {
		const Frame *frame =
			profile_add_frame(profile, &(Frame){ .function = "yyparse",
							     .file = files[i],
							     .line = 1,
							     .module = profile->modules->pdata[0],
							     .address = 0x1000 + i,
							     .offset = i });
		Sample sample = *profile_sample(profile, 1);
		sample.shot += 1 + i;
		sample.stack = profile_add_stack(profile, &frame, 1, END_ROOT);
		profile_add_sample(profile, &sample);
	}
	g_autoptr(Ranking) functions = rank_all(profile, RANK_BY_FUNCTION);
	assert_int_equal(rows_of(functions, "run"), 2);
	assert_int_equal(row_of(functions, "yyparse")->samples, 2);
}

static void a_script_calls_through_its_interpreter(void **state)
{
	g_autoptr(Profile) profile =
		profile_from_stacks("top:1=/a.py;eval@libpython;work:5=/a.py;add@libpython 3\n"
				    "top:1=/a.py;eval@libpython;work:6=/a.py;select@libc.so.6 2\n");
	g_autoptr(Ranking) sites = rank_all(profile, RANK_BY_SITE);
	assert_string_equal(row_of(sites, "top")->callee->function, "work");
	assert_null(row_of(sites, "work")->callee);
	g_autoptr(Ranking) functions = rank_all(profile, RANK_BY_FUNCTION);
	assert_int_equal(row_of(functions, "work")->self_samples, 5);
	assert_int_equal(row_of(functions, "top")->self_samples, 0);
}

static void glibcs_call_helpers_leave_their_time_to_the_call(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks(
		"main;read@libc.so.6;__syscall_cancel@libc.so.6;__syscall_cancel_arch@libc.so.6 3\n"
		"main;fsync@libc.so.6;__internal_syscall_cancel@libc.so.6 2\n");
	g_autoptr(Ranking) functions = rank_all(profile, RANK_BY_FUNCTION);
	assert_int_equal(row_of(functions, "read")->self_samples, 3);
	assert_int_equal(row_of(functions, "fsync")->self_samples, 2);
	assert_int_equal(row_of(functions, "__syscall_cancel_arch")->self_samples, 0);
}

static void assert_selects(const Profile *profile, View view, int samples, int shots)
{
	g_autoptr(Selection) selection = select_samples(profile, &view);
	assert_int_equal(selection->samples, samples);
	assert_int_equal(selection->shots, shots);
}

static void views_choose_samples_and_count_their_shots_once(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_row(profile, 1, 1, "main;wait",
		(Sample){ .count = 10, .wait = WAIT_EVENT, .idle = true });
	add_row(profile, 1, 2, "work;save", (Sample){ .shot = 2, .count = 4, .wait = WAIT_FILE });
	add_row(profile, 1, 3, "work;operator[]", (Sample){ .shot = 3 });
	add_row(profile, 1, 3, "work;sum", (Sample){ .shot = 8 });
	assert_selects(profile, (View){ 0 }, 6, 5);
	assert_selects(profile, (View){ .idle = true }, 16, 10);
	assert_selects(profile, (View){ .cpu = true }, 2, 2);
	assert_selects(profile, (View){ .focus_glob = "s*" }, 5, 5);
	assert_selects(profile, (View){ .focus_glob = "operator[]" }, 1, 1);
	assert_selects(profile, (View){ .thread_glob = "1" }, 10, 10); /* all idle */
	assert_selects(profile, (View){ .thread_glob = "none" }, 0, 0);
}

static void view_options_are_checked(void **state)
{
	g_auto(View) view = { 0 };
	assert_true(view_set(&view, "by", "Function", NULL));
	assert_int_equal(view.by, RANK_BY_FUNCTION);
	assert_true(view_set(&view, "cpu", NULL, NULL));
	const char *wrong[][2] = {
		{ "by", "file" }, { "focus", "" }, { "all", "1" }, { "idle" }, { "wide" }
	};
	for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
		g_autoptr(GError) error = NULL;
		assert_false(view_set(&view, wrong[i][0], wrong[i][1], &error));
		assert_int_equal(error->code, ERROR_USAGE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wilson_interval_has_its_known_values),
		cmocka_unit_test(what_was_not_seen_goes_into_the_range),
		cmocka_unit_test(samples_that_share_a_pause_are_fewer_draws),
		cmocka_unit_test(unseen_running_was_left_out_or_taken_for_waiting),
		cmocka_unit_test(missed_samples_widen_each_row_and_come_last),
		cmocka_unit_test(recursion_counts_once_per_sample),
		cmocka_unit_test(a_line_has_a_site_for_each_callee),
		cmocka_unit_test(without_lines_calls_go_by_offset_and_own_time_by_function),
		cmocka_unit_test(a_name_in_two_files_is_two_functions_unless_they_share_an_entry),
		cmocka_unit_test(a_script_calls_through_its_interpreter),
		cmocka_unit_test(glibcs_call_helpers_leave_their_time_to_the_call),
		cmocka_unit_test(views_choose_samples_and_count_their_shots_once),
		cmocka_unit_test(view_options_are_checked),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
