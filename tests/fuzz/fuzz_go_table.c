/* The input is edits to the tables of a stripped Go program. */
#include "exercise_naming.h"
#include "patch_sections.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const sections[] = { GO_SECTIONS, NULL };
	g_autoptr(GBytes) program = read_sample("go");
	g_autofree uint8_t *damaged = patch_sections(program, sections, data, size);
	exercise_image(damaged, g_bytes_get_size(program), 64);
	return 0;
}
