/* The input picks a compiler's program, and the rest of it is edits to that program's DWARF. */
#include "exercise_naming.h"
#include "patch_sections.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "gcc", "clang", "dwarf4", "cxx" };
	static const char *const sections[] = { DWARF_SECTIONS, NULL };
	if (!size)
		return 0;
	g_autoptr(GBytes) program = read_sample(names[data[0] % G_N_ELEMENTS(names)]);
	g_autofree uint8_t *damaged = patch_sections(program, sections, data + 1, size - 1);
	exercise_image(damaged, g_bytes_get_size(program), 128);
	return 0;
}
