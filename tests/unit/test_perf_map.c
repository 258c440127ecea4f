#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "runtime/perf_map/jit_name.h"
#include "runtime/perf_map/perf_map.h"

#undef fail
#include <cmocka.h>

enum { ADDRESSES = 200 };

static void add_in_random_pieces(PerfMap *map, const char *text, GRand *random)
{
	for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
		size = g_rand_int(random) % (left + 1);
		perf_map_add_text(map, text, size);
	}
}

static void agrees_with_painting_each_address(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(PerfMap) map = perf_map_new();
	int painted[ADDRESSES] = { 0 };
	for (int line = 1; line < 2000; line++) {
		int start = g_rand_int_range(random, 0, ADDRESSES - 40);
		int size = g_rand_int_range(random, 0, 40);
		g_autofree char *text = g_strdup_printf(
			line % 2 ? "%x %x f %d\n" : "0x%016X\t0x%x f %d\r\n", start, size, line);
		add_in_random_pieces(map, text, random);
		for (int i = 0; i < size; i++)
			painted[start + i] = line;
		for (int address = 0; address < ADDRESSES; address++) {
			const char *name = perf_map_name_at(map, address);
			assert_int_equal(name ? g_ascii_strtoll(name + 2, NULL, 10) : 0,
					 painted[address]);
		}
	}
}

static void bad_lines_are_skipped_and_long_ones_cut(void **state)
{
	g_autofree char *name = g_strnfill(100000, 'x');
	g_autofree char *text = g_strconcat("10 -1 a\n10 ffffffffffffffff b\n10 8\nzz 8 c\n\n20 8 ",
					    name, "\n30 8 next\n10 8 unfinished", NULL);
	g_autoptr(PerfMap) map = perf_map_new();
	perf_map_add_text(map, text, strlen(text));
	assert_null(perf_map_name_at(map, 0x10));
	assert_in_range(strlen(perf_map_name_at(map, 0x20)), 1000, MAX_PERF_MAP_LINE_BYTES);
	assert_string_equal(perf_map_name_at(map, 0x30), "next");
}

static void assert_name(const char *name, const char *function, const char *file, uint32_t line)
{
	g_autoptr(FramePool) pool = frame_pool_new();
	const Frame *frame = jit_frame_named(pool, name);
	assert_string_equal(frame->function, function);
	assert_string_equal(frame->file ? frame->file : "", file);
	assert_int_equal(frame->line, line);
}

static void names_are_made_short(void **state)
{
	assert_name("JS:*fib /my app/a.js:12:3", "fib", "/my app/a.js", 12);
	assert_name("LazyCompile:~get size node:internal/url:5", "get size", "node:internal/url",
		    5);
	assert_name("Script:~ file:///a.mjs:1:1", "(anonymous)", "/a.mjs", 1);
	assert_name("Builtin:ArrayMap", "Builtin:ArrayMap", "", 0);
	assert_name("StubRoutines (1)", "StubRoutines (1)", "", 0);
}

static void ever_new_names_fill_the_pool_no_further_than_its_limit(void **state)
{
	g_autoptr(FramePool) pool = frame_pool_new();
	g_autofree char *padding = g_strnfill(4000, 'x');
	const Frame *last = NULL;
	for (int i = 0; i < 10000; i++) {
		g_autofree char *name = g_strdup_printf("%d%s", i, padding);
		last = jit_frame_named(pool, name);
	}
	assert_string_equal(last->function, "[other script code]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_painting_each_address),
		cmocka_unit_test(bad_lines_are_skipped_and_long_ones_cut),
		cmocka_unit_test(names_are_made_short),
		cmocka_unit_test(ever_new_names_fill_the_pool_no_further_than_its_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
