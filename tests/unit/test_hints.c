#include "unit.h"

#include "stacks.h"
#include "symbolize/hints.h"

static Detail detail_by_line(void *context, const Frame *frame)
{
	return frame->line ? DETAIL_ENOUGH : DETAIL_STRIPPED;
}

/* `start` is how the one hint begins, or NULL if there should be none. */
static void assert_hint(const char *stacks, const char *start)
{
	g_autoptr(Profile) profile = profile_from_stacks(stacks);
	hint_at_debug_info(profile, false, detail_by_line, NULL);
	assert_int_equal(profile->warnings->all->len, start != NULL);
	if (start)
		assert_true(g_str_has_prefix(warnings_at(profile->warnings, 0)->message, start));
}

static void only_the_hottest_module_is_named(void **state)
{
	assert_hint("main:1;a@libz.so.1 30\nmain:2;b@libssl.so.3 70\n", "libssl.so.3 ");
}

static void time_in_libc_counts_against_its_caller(void **state)
{
	assert_hint("main:1;memcpy@libc.so.6 100\n", NULL);
	assert_hint("main;memcpy@libc.so.6 100\n", "app ");
}

static void a_cold_module_is_not_mentioned(void **state)
{
	assert_hint("main:1 95\nmain:2;a@libz.so.1 5\n", NULL);
}

static void an_interpreter_is_not_mentioned(void **state)
{
	assert_hint("work:3=/src/app.py;PyList_Sort@libpython 100\n", NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_hottest_module_is_named),
		cmocka_unit_test(time_in_libc_counts_against_its_caller),
		cmocka_unit_test(a_cold_module_is_not_mentioned),
		cmocka_unit_test(an_interpreter_is_not_mentioned),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
