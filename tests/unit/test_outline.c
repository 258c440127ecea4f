#include "print/labels.h"
#include "stacks.h"
#include "unit.h"

static Outline *outline_of(const Profile *profile)
{
	g_autoptr(Selection) selection = select_samples(profile, &(View){ 0 });
	g_autofree Tier *tiers = judge_frames(profile);
	return outline_new(selection, tiers);
}

static void assert_outline(const char *stacks, const char *expected)
{
	g_autoptr(Profile) profile = profile_from_stacks(stacks);
	g_autoptr(Outline) outline = outline_of(profile);
	g_autoptr(GString) text = g_string_new(NULL);
	for (guint i = 0; i < outline->rows->len; i++) {
		const OutlineRow *row = outline_row(outline, i);
		g_autofree char *label = site_label(row->site->frame, row->site->callee);
		g_autofree char *remark = mostly_label(&row->mostly);
		g_string_append_printf(text, "%*s%d %s%s%s\n", 2 * row->indent, "",
				       (int)row->site->samples, label, remark ? ", " : "",
				       remark ? remark : "");
	}
	assert_string_equal(text->str, expected);
}

static void sites_in_the_same_samples_are_one_row_named_after_the_deepest(void **state)
{
	assert_outline("_start;main:1;a:2;b:3 59\n"
		       "_start;main:1;a:4 1\n"
		       "_start;main:5;c:6;d:7 40\n",
		       "59 b  app.c:3\n"
		       "40 d  app.c:7\n");
}

static void a_chain_stays_under_its_caller_and_a_library_is_the_callee(void **state)
{
	assert_outline(
		"main:15;std::map::map:1=/usr/include/c++/12/map;memcpy@libc.so.6 50\n"
		"main:15;rank:9;qsort@libc.so.6;merge@libc.so.6 20\n"
		"main:15;rank:8 12\n"
		"main:14;add:7;std::find:1=/usr/include/c++/12/algo;malloc@libc.so.6;_int_malloc@libc.so.6 16\n"
		"main:14;add:6 2\n",
		"50 main  app.c:15 -> std::map::map, mostly memcpy\n"
		"32 main  app.c:15 -> rank\n"
		"  20 rank  app.c:9 -> qsort\n"
		"  12 rank  app.c:8\n"
		"18 main  app.c:14 -> add\n"
		"  16 add  app.c:7 -> std::find, mostly malloc\n");
}

static void the_trunk_is_dropped_only_where_its_children_explain_it(void **state)
{
	assert_outline("main:1;run:2 60\nmain:1;run:3 40\n", "60 run  app.c:2\n40 run  app.c:3\n");
	assert_outline(
		"main:1;run:2 10\nmain:1;run:3 2\nmain:1;run:4 2\nmain:1;run:5 2\nmain:1;run:6 2\n"
		"main:1;run:7 2\n",
		"20 main  app.c:1 -> run\n  10 run  app.c:2\n");
}

static void two_calls_of_one_function_keep_their_rows(void **state)
{
	assert_outline("main:1;work:5 46\nmain:1;work:6 46\nmain:2;work:5 4\nmain:2;work:6 4\n",
		       "92 main  app.c:1 -> work\n"
		       "  50 work  app.c:5\n"
		       "  50 work  app.c:6\n"
		       "8 main  app.c:2 -> work\n");
}

static void an_extension_leads_and_its_interpreter_is_folded_away(void **state)
{
	assert_outline(
		"main@libpython;<module>:1=/run.py;call@libpython;wrap:3@ext.so;hot:9@ext.so 85\n"
		"main@libpython;load:7=/usr/lib/python3/site.py;call@libpython;read@libc.so.6 10\n"
		"main@libpython;start@libpython 5\n",
		"85 hot  app.c:9\n"
		"10 load  site.py:7 -> read\n"
		"5 start  in libpython\n");
}

static void an_interpreters_start_does_not_bring_back_its_main(void **state)
{
	assert_outline(
		"start@libpython;main@libpython;<module>:1=/run.py 90\n"
		"start@libpython;main@libpython;a@libpython 4\nstart@libpython;main@libpython;b@libpython 3\n"
		"start@libpython;main@libpython;c@libpython 3\n",
		"90 <module>  run.py:1\n");
}

static void installed_code_is_shown_where_a_stack_has_nothing_better(void **state)
{
	assert_outline("start@libc.so.6;serve+10@libdb;write@libc.so.6 30\n"
		       "start@libc.so.6;serve+20@libdb;parse+4@libdb 20\n",
		       "30 serve  +0x10 in libdb -> write\n"
		       "20 parse  in libdb\n");
}

static void a_deep_spine_gives_way_to_what_is_at_its_end(void **state)
{
	g_autoptr(GString) stacks = g_string_new(NULL), spine = g_string_new("main:1");
	for (int level = 0; level < 30; level++) {
		g_string_append_printf(spine, ";f%d:2", level);
		g_string_append_printf(stacks, "%s;side%d:3 2\n", spine->str, level);
	}
	g_string_append_printf(stacks, "%s;hot:4 20\nmain:9;other:5 20\n", spine->str);
	g_autoptr(Profile) profile = profile_from_stacks(stacks->str);
	g_autoptr(Outline) outline = outline_of(profile);
	assert_int_equal(outline->rows->len, OUTLINE_MAX_ROWS);
	assert_string_equal(outline_row(outline, OUTLINE_MAX_ROWS - 2)->site->frame->function,
			    "hot");
	assert_string_equal(outline_row(outline, OUTLINE_MAX_ROWS - 1)->site->frame->function,
			    "other");
}

static void rows_with_few_samples_are_left_out_and_counted(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks("a:1 37\nb:2 2\nc:3 1\n");
	g_autoptr(Outline) outline = outline_of(profile);
	assert_int_equal(outline->rows->len, 1);
	assert_int_equal(outline->left_out, 2);
	assert_float_equal(outline->largest_left_out, 0.05, 1e-6);
}

static void any_profile_has_a_well_formed_outline(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	for (int round = 0; round < 200; round++) {
		g_autoptr(GString) stacks = g_string_new(NULL);
		int names = g_rand_int_range(random, 1, 200);
		for (int left = g_rand_int_range(random, 1, 60); left > 0; left--) {
			for (int depth = g_rand_int_range(random, 0, 9); depth >= 0; depth--)
				g_string_append_printf(
					stacks, "f%d:1%s%c", g_rand_int_range(random, 0, names),
					g_rand_int_range(random, 0, 4) ? "" : "@libc.so.6",
					depth ? ';' : ' ');
			g_string_append_printf(stacks, "%d\n",
					       g_rand_int_range(random, 1, 1 + round % 5 + 1));
		}
		g_autoptr(Profile) profile = profile_from_stacks(stacks->str);
		g_autoptr(Outline) outline = outline_of(profile);
		assert_in_range(outline->rows->len, 0, OUTLINE_MAX_ROWS);
		assert_true(outline->rows->len > 0 || outline->largest_left_out < 0.15);
		for (guint i = 0; i < outline->rows->len; i++) {
			const OutlineRow *row = outline_row(outline, i);
			assert_in_range(row->indent, 0, i ? row[-1].indent + 1 : 0);
			assert_true(row->site->fraction <= 1);
			assert_int_equal(row->has_children,
					 i + 1 < outline->rows->len && row[1].indent > row->indent);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sites_in_the_same_samples_are_one_row_named_after_the_deepest),
		cmocka_unit_test(a_chain_stays_under_its_caller_and_a_library_is_the_callee),
		cmocka_unit_test(the_trunk_is_dropped_only_where_its_children_explain_it),
		cmocka_unit_test(two_calls_of_one_function_keep_their_rows),
		cmocka_unit_test(an_extension_leads_and_its_interpreter_is_folded_away),
		cmocka_unit_test(an_interpreters_start_does_not_bring_back_its_main),
		cmocka_unit_test(installed_code_is_shown_where_a_stack_has_nothing_better),
		cmocka_unit_test(a_deep_spine_gives_way_to_what_is_at_its_end),
		cmocka_unit_test(rows_with_few_samples_are_left_out_and_counted),
		cmocka_unit_test(any_profile_has_a_well_formed_outline),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
