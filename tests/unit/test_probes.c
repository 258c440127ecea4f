#include <string.h>

#include "image/loader_cache.h"
#include "image/near_names.h"
#include "image/probes.h"
#include "unit.h"

enum { BASE = 0x5000, MOST_NOTES = 8 };

static void pad(GByteArray *bytes)
{
	g_byte_array_append(bytes, (const uint8_t[3]){ 0 }, -bytes->len % 4);
}

static void add_note(GByteArray *notes, const char *owner, size_t word_size, const Probe *probe)
{
	const char *strings[] = { probe->provider, probe->name, probe->arguments };
	uint64_t words[] = { probe->address, BASE, probe->semaphore };
	g_autoptr(GByteArray) body = g_byte_array_new();
	for (size_t i = 0; i < 3; i++)
		g_byte_array_append(body, (const uint8_t *)&words[i], word_size);
	for (size_t i = 0; i < 3; i++)
		g_byte_array_append(body, (const uint8_t *)strings[i], strlen(strings[i]) + 1);
	GElf_Nhdr header = { strlen(owner) + 1, body->len, 3 };
	g_byte_array_append(notes, (const uint8_t *)&header, sizeof header);
	pad(g_byte_array_append(notes, (const uint8_t *)owner, header.n_namesz));
	pad(g_byte_array_append(notes, body->data, body->len));
}

static const char *random_text(GRand *random)
{
	static const char text[] = "-4@%eax 8@16(%rsp)";
	return text + g_rand_int_range(random, 0, sizeof text);
}

/* Among notes of other owners. */
static GByteArray *random_notes(GRand *random, size_t word_size, Probe *probes, size_t count)
{
	GByteArray *notes = g_byte_array_new();
	for (size_t i = 0; i < count; i++) {
		probes[i] = (Probe){ random_text(random), random_text(random), random_text(random),
				     g_rand_int(random), i % 2 ? g_rand_int(random) | 1 : 0 };
		if (g_rand_boolean(random))
			add_note(notes, g_rand_boolean(random) ? "GNU" : "stapsdu", word_size,
				 probes);
		add_note(notes, "stapsdt", word_size, &probes[i]);
	}
	return notes;
}

static void reads_what_was_written_and_corrects_a_move(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (size_t round = 0; round < 2000; round++) {
		Probe written[MOST_NOTES];
		size_t count = round % MOST_NOTES, word_size = g_rand_boolean(random) ? 4 : 8;
		uint64_t moved_by = round % 3 * 0x1000;
		g_autoptr(GByteArray) notes = random_notes(random, word_size, written, count);
		g_autoptr(GArray) read =
			probes_parse(notes->data, notes->len, word_size, BASE + moved_by);
		assert_int_equal(read->len, count);
		for (size_t i = 0; i < count; i++) {
			const Probe *probe = &g_array_index(read, Probe, i);
			assert_string_equal(probe->provider, written[i].provider);
			assert_string_equal(probe->name, written[i].name);
			assert_string_equal(probe->arguments, written[i].arguments);
			assert_int_equal(probe->address, written[i].address + moved_by);
			assert_int_equal(probe->semaphore,
					 i % 2 ? written[i].semaphore + moved_by : 0);
		}
	}
}

static void assert_inside(const char *text, const void *bytes, size_t size)
{
	assert_in_range(text - (const char *)bytes + strlen(text), 0, size - 1);
}

static void damaged_notes_give_only_strings_that_lie_inside(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	for (int round = 0; round < 20000; round++) {
		Probe written[4];
		g_autoptr(GByteArray) notes = random_notes(random, 8, written, 4);
		size_t size = g_rand_int_range(random, 1, (int)notes->len + 1);
		g_autofree uint8_t *bytes = g_memdup2(notes->data, size);
		for (int i = 0; i < round % 6; i++)
			bytes[g_rand_int(random) % size] = g_rand_int(random) >> round % 32;
		g_autoptr(GArray) read = probes_parse(bytes, size, 8, BASE);
		for (size_t i = 0; i < read->len; i++) {
			const Probe *probe = &g_array_index(read, Probe, i);
			assert_true(probe->provider < probe->name &&
				    probe->name < probe->arguments);
			assert_inside(probe->arguments, bytes, size);
		}
	}
}

static void damaged_loader_cache_gives_only_strings_that_lie_inside(void **state)
{
	static const struct {
		char magic[20];
		uint32_t count, unused[6], entries[2][6];
		char strings[32];
	} cache = { "glibc-ld.so.cache1.1", 2, .entries = { { 0, 101, 96, 0, 1 }, { 0, 101, 96 } },
		    .strings = "/lib/libc.so.6" };
	g_autoptr(GPtrArray) intact =
		loader_cache_paths((const char *)&cache, sizeof cache, "libc.so.6");
	assert_int_equal(intact->len, 1);
	assert_string_equal(intact->pdata[0], "/lib/libc.so.6");

	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	for (int round = 0; round < 20000; round++) {
		size_t size = g_rand_int_range(random, 1, sizeof cache + 1);
		g_autofree char *bytes = g_memdup2(&cache, size);
		for (int i = 0; i < round % 4; i++)
			bytes[g_rand_int(random) % size] = (char)g_rand_int(random);
		g_autoptr(GPtrArray) paths = loader_cache_paths(bytes, size, "libc.so.6");
		for_each (const char, path, paths)
			assert_inside(path, bytes, size);
	}
}

static void near_names_come_best_first(void **state)
{
	static const char *const known[] = { "timer_set_all", "timer_get",    "timer_set",
					     "timer_set",     "shop::handle", "main" };
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		g_ptr_array_add(names, (void *)known[i]);
	static const char *const cases[][2] = {
		{ "timer_ste", "timer_set" },
		{ "TIMER_SET", "timer_set, timer_get or timer_set_all" },
		{ "handle", "shop::handle" },
		{ "mian", "main" },
		{ "zebra", NULL },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *near = near_names(cases[i][0], names);
		assert_true(cases[i][1] ? near && g_str_has_prefix(near, cases[i][1]) : !near);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_what_was_written_and_corrects_a_move),
		cmocka_unit_test(damaged_notes_give_only_strings_that_lie_inside),
		cmocka_unit_test(damaged_loader_cache_gives_only_strings_that_lie_inside),
		cmocka_unit_test(near_names_come_best_first),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
