/* However a file is damaged, naming ends, and its answers keep their shape. */

#include "unit.h"

#include "../fuzz/exercise_naming.h"
#include "../fuzz/patch_sections.h"

enum { STEPS = 64 };

static void damage_repeatedly(const char *sample, const char *const *sections, int rounds)
{
	if (g_getenv("STACKSHOT_THOROUGH"))
		rounds *= 100;
	g_autoptr(GBytes) program = read_sample(sample);
	g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(sample));
	for (int round = 0; round < rounds; round++) {
		uint8_t edits[MAX_EDITS * EDIT_BYTES];
		for (size_t i = 0; i < sizeof edits; i++)
			edits[i] = g_rand_int(random);
		size_t size = EDIT_BYTES * g_rand_int_range(random, 1, round % 4 ? 8 : MAX_EDITS);
		g_autofree uint8_t *damaged = patch_sections(program, sections, edits, size);
		exercise_image(damaged, g_bytes_get_size(program), STEPS);
	}
}

static void the_undamaged_samples_have_lines(void **state)
{
	const char *const samples[] = {
		"gcc", "clang", "dwarf4", "i386", "compressed", "cxx", "go"
	};
	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		g_autoptr(GBytes) program = read_sample(samples[i]);
		size_t size;
		const uint8_t *data = g_bytes_get_data(program, &size);
		assert_true(exercise_image(data, size, STEPS) > STEPS / 8);
	}
}

static void damaged_headers_and_symbols(void **state)
{
	const char *const sections[] = { "",
					 "",
					 ".symtab",
					 ".strtab",
					 ".dynsym",
					 ".dynamic",
					 ".gnu.hash",
					 ".shstrtab",
					 ".rela.plt",
					 ".plt",
					 ".note.gnu.build-id",
					 ".gnu_debugdata",
					 NULL };
	damage_repeatedly("gcc", sections, 300);
	damage_repeatedly("i386", sections, 300);
	damage_repeatedly("stripped", sections, 300);
	damage_repeatedly("mini", sections, 100);
}

static void damaged_dwarf(void **state)
{
	const char *const sections[] = { DWARF_SECTIONS, NULL };
	damage_repeatedly("gcc", sections, 300);
	damage_repeatedly("clang", sections, 300);
	damage_repeatedly("dwarf4", sections, 300);
	damage_repeatedly("compressed", sections, 100);
	damage_repeatedly("cxx", sections, 100);
}

static void damaged_go_table(void **state)
{
	const char *const sections[] = { GO_SECTIONS, NULL };
	damage_repeatedly("go", sections, 60);
}

static void every_truncation(void **state)
{
	g_autoptr(GBytes) program = read_sample("gcc");
	for (size_t size = 0; size < g_bytes_get_size(program); size += 1 + size / 64)
		exercise_image(g_bytes_get_data(program, NULL), size, STEPS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_undamaged_samples_have_lines),
		cmocka_unit_test(damaged_headers_and_symbols),
		cmocka_unit_test(damaged_dwarf),
		cmocka_unit_test(damaged_go_table),
		cmocka_unit_test(every_truncation),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
