#include "diff/diff.h"
#include "stacks.h"
#include "unit.h"

typedef struct {
	Profile *before, *after;
	Diff *diff;
} Comparison;

static void comparison_clear(Comparison *comparison)
{
	diff_free(comparison->diff);
	profile_free(comparison->before);
	profile_free(comparison->after);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

/* Of two whole runs, in which each shot stands for 10 ms. */
static Comparison compare_runs(Profile *before, Profile *after)
{
	before->summary.launched = after->summary.launched = true;
	before->summary.exit_code = after->summary.exit_code = 0;
	return (Comparison){ before, after, diff_runs(before, after, &(View){ 0 }, NULL) };
}

static Comparison compare(const char *before, const char *after)
{
	return compare_runs(profile_from_stacks(before), profile_from_stacks(after));
}

/* The significant rows that the text shows, in order. */
static void assert_changes(const Comparison *comparison, RankKey key, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for_each (DiffRow, row, comparison->diff->tables[key]->rows)
		if (row->significant && row->notable)
			g_string_append_printf(text, "%s%s%s %+.1f; ", row->name,
					       row->callee ? ">" : "",
					       row->callee ? row->callee : "", row->change);
	assert_string_equal(text->str, expected);
}

static void the_deepest_own_row_speaks_for_its_callers(void **state)
{
	g_auto(Comparison) found = compare("main:1;work:2;parse:3;memcpy@libc.so.6 600\n"
					   "main:1;work:4;render:5 400\n",
					   "main:11;work:12;parse:13;memcpy@libc.so.6 200\n"
					   "main:11;work:14;render:15 400\n");
	assert_changes(&found, RANK_BY_SITE, "parse>memcpy -4.0; ");
	assert_changes(&found, RANK_BY_FUNCTION, "parse -4.0; ");
	assert_changes(&found, RANK_BY_MODULE, "libc.so.6 -4.0; app -4.0; ");
}

static void an_interpreter_does_not_lead_a_script(void **state)
{
	g_auto(Comparison) found = compare("boot@libpython;run@libpython 5\n"
					   "boot@libpython;run@libpython;slow:1=a.py 600\n",
					   "boot@libpython;run@libpython 5\n"
					   "boot@libpython;run@libpython;slow:1=a.py 200\n");
	assert_changes(&found, RANK_BY_SITE, "slow -4.0; ");
}

static void a_shared_helper_does_not_take_the_blame(void **state)
{
	g_auto(Comparison) found = compare("main:1;parse:2;get:8;hash:9 600\n"
					   "main:3;render:4;get:8;hash:9 400\n",
					   "main:1;parse:2;get:8;hash:9 200\n"
					   "main:3;render:4;get:8;hash:9 380\n");
	assert_changes(&found, RANK_BY_SITE, "parse>get -4.0; ");
	assert_changes(&found, RANK_BY_FUNCTION, "parse -4.0; ");
}

static void nor_does_it_if_chance_gives_its_caller_less_of_the_change(void **state)
{
	g_auto(Comparison) found = compare("main:1;parse:2;get:8 600\nmain:3;render:4;get:8 400\n",
					   "main:1;parse:2;get:8 254\nmain:3;render:4;get:8 346\n");
	assert_changes(&found, RANK_BY_FUNCTION, "parse -3.5; ");
}

static void a_helper_that_is_faster_for_all_leads(void **state)
{
	g_auto(Comparison) found = compare("main:1;a:2;hash:9 600\nmain:3;b:4;hash:9 400\n",
					   "main:1;a:2;hash:9 300\nmain:3;b:4;hash:9 200\n");
	assert_changes(&found, RANK_BY_FUNCTION, "hash -5.0; main -5.0; a -3.0; b -2.0; ");
}

static void time_that_moves_between_callers_is_found(void **state)
{
	g_auto(Comparison) found = compare("main:1;a:2;log:9 600\nmain:3;b:4;log:9 200\n",
					   "main:1;a:2;log:9 300\nmain:3;b:4;log:9 600\n");
	assert_changes(&found, RANK_BY_SITE, "b>log +4.0; a>log -3.0; log +1.0; ");
}

static void the_rows_of_a_recursion_do_not_hide_each_other(void **state)
{
	g_auto(Comparison) found = compare("even:1;odd:2;even:1;odd:3 500\nrest:4 300\n",
					   "even:1;odd:2;even:1;odd:3 100\nrest:4 300\n");
	assert_changes(&found, RANK_BY_FUNCTION, "odd -4.0; ");
}

static void namesakes_are_told_apart_by_their_files(void **state)
{
	g_auto(Comparison) found = compare("run:1=/old/a.py 600\nrun:1=/old/b.py 200\n",
					   "run:2=/new/a.py 300\nrun:2=/new/b.py 600\n");
	assert_changes(&found, RANK_BY_FUNCTION, "run +4.0; run -3.0; ");
}

static Profile *stripped_run(const char *build_id, const char *stacks)
{
	Profile *profile = profile_from_stacks(stacks);
	((Module *)profile->modules->pdata[0])->build_id = build_id;
	return profile;
}

static void offsets_match_only_within_one_build(void **state)
{
	/* The last +0 is the frame's offset; what is before it is the name. */
	const char *before = "app+0x10+0 500\n", *after = "app+0x10+0 100\napp+0x90+0 700\n";
	g_auto(Comparison) same = compare_runs(stripped_run("1", before), stripped_run("1", after));
	assert_changes(&same, RANK_BY_FUNCTION, "app+0x90 +7.0; app+0x10 -4.0; ");
	g_auto(Comparison) other =
		compare_runs(stripped_run("1", before), stripped_run("2", after));
	assert_changes(&other, RANK_BY_FUNCTION, "[unnamed code in app] +3.0; ");
}

/* 300 shots of 4 s, in which function i has about 1/(i+1)/(i+2) of the time, and the thread is idle
 * for a third. `saving` is the part of the first function's time that is gone. */
static Profile *simulated_run(GRand *chance, double saving)
{
	Profile *profile = profile_new();
	for (uint32_t shot = 0; shot < 300;) {
		int function = (int)MIN(1 / (1 - g_rand_double(chance)) - 1, 40);
		bool idle = g_rand_double(chance) < 1.0 / 3;
		if (!idle && function == 0 && g_rand_double(chance) < saving)
			continue;
		g_autofree char *stack = g_strdup_printf("main:1;f%d:2", function);
		add_row(profile, 100, 100, stack, (Sample){ .shot = shot++, .idle = idle });
	}
	profile->summary.wall_seconds = 4 * (1 - saving / 3);
	return profile;
}

static void count_alarms(double saving, int *real, int *spurious)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(1);
	for (int trial = 0; trial < 200; trial++) {
		Profile *before = simulated_run(chance, 0);
		g_auto(Comparison) found = compare_runs(before, simulated_run(chance, saving));
		bool is_spurious = false;
		for_each (DiffRow, row, found.diff->tables[RANK_BY_FUNCTION]->rows) {
			bool is_faster = saving > 0 && (g_str_equal(row->name, "f0") ||
							g_str_equal(row->name, "main"));
			is_spurious |= row->significant && !is_faster;
			*real += row->significant && is_faster && g_str_equal(row->name, "f0");
		}
		*spurious += is_spurious;
	}
}

static void equal_runs_seldom_raise_an_alarm(void **state)
{
	int real = 0, spurious = 0;
	count_alarms(0, &real, &spurious);
	assert_in_range(spurious, 0, 2);
}

/* Eight shots in a row that catch a starved thread in one place are no evidence. */
static void a_thread_that_waits_for_a_cpu_repeats_itself(void **state)
{
	g_autoptr(GString) usual = g_string_new(NULL), unlucky = g_string_new(NULL);
	for (int slice = 0; slice < 125; slice++) {
		g_string_append_printf(usual, "work:%d 8\n", 1 + slice % 2);
		g_string_append_printf(unlucky, "%s:%d 8\n", slice % 40 ? "work" : "rare",
				       1 + slice % 2);
	}
	for (int runnable_seconds = 0; runnable_seconds <= 8; runnable_seconds += 8) {
		Profile *runs[] = { profile_from_stacks(usual->str),
				    profile_from_stacks(unlucky->str) };
		for (int side = 0; side < SIDES; side++) {
			runs[side]->summary.runnable_seconds = runnable_seconds;
			runs[side]->summary.cpu_seconds = 10 - runnable_seconds;
		}
		g_auto(Comparison) found = compare_runs(runs[BEFORE], runs[AFTER]);
		assert_changes(&found, RANK_BY_FUNCTION, runnable_seconds ? "" : "rare +0.3; ");
	}
}

static void a_real_saving_is_found_and_blamed_on_nothing_else(void **state)
{
	int real = 0, spurious = 0;
	count_alarms(0.7, &real, &spurious);
	assert_in_range(real, 190, 200);
	assert_in_range(spurious, 0, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_deepest_own_row_speaks_for_its_callers),
		cmocka_unit_test(an_interpreter_does_not_lead_a_script),
		cmocka_unit_test(a_shared_helper_does_not_take_the_blame),
		cmocka_unit_test(nor_does_it_if_chance_gives_its_caller_less_of_the_change),
		cmocka_unit_test(a_helper_that_is_faster_for_all_leads),
		cmocka_unit_test(time_that_moves_between_callers_is_found),
		cmocka_unit_test(the_rows_of_a_recursion_do_not_hide_each_other),
		cmocka_unit_test(namesakes_are_told_apart_by_their_files),
		cmocka_unit_test(offsets_match_only_within_one_build),
		cmocka_unit_test(equal_runs_seldom_raise_an_alarm),
		cmocka_unit_test(a_thread_that_waits_for_a_cpu_repeats_itself),
		cmocka_unit_test(a_real_saving_is_found_and_blamed_on_nothing_else),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
