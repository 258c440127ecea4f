#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/sysmacros.h>

#include "process/maps.h"

#undef fail
#include <cmocka.h>

static const char example[] =
	"1000-3000 r-xp 0000a000 103:1f 42      /opt/two  words\\012x  (deleted)\n"
	"3000-4000 rw-p 00000000 00:00 0 \n"
	"3000-6000 rw-p 00000000 00:00 0\n"
	"ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0    [vsyscall]\n";

static void reads_every_field(void **state)
{
	g_auto(Maps) maps = maps_parse(g_strdup(example));
	assert_int_equal(maps.count, 4);
	const Mapping *code = maps_find(&maps, 0x2fff);
	assert_true(code->readable && !code->writable && code->executable);
	assert_int_equal(code->offset, 0xa000);
	assert_int_equal(code->device, makedev(0x103, 0x1f));
	assert_int_equal(code->inode, 42);
	assert_string_equal(code->path, "/opt/two  words\nx ");
	assert_string_equal(maps_find(&maps, 0x3000)->path, "");
	assert_int_equal(maps_find(&maps, 0x5000)->start, 0x4000);
	assert_null(maps_find(&maps, 0x6000));
}

static void damaged_lines_leave_the_table_searchable(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 20000; round++) {
		char *text = g_strdup(example);
		for (int i = 0; i < round % 8; i++)
			text[g_rand_int(random) % (sizeof(example) - 1)] =
				"09f-: \n\\\xff"[g_rand_int_range(random, 0, 10)];
		g_auto(Maps) maps = maps_parse(text);
		for (size_t i = 0; i < maps.count; i++) {
			assert_ptr_equal(maps_find(&maps, maps.mappings[i].start),
					 &maps.mappings[i]);
			assert_ptr_equal(maps_find(&maps, maps.mappings[i].end - 1),
					 &maps.mappings[i]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_every_field),
		cmocka_unit_test(damaged_lines_leave_the_table_searchable),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
