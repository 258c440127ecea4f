/* Whole ELF files: headers, symbols, relocations, MiniDebugInfo and DWARF. */
#include "exercise_naming.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	exercise_image(data, size, 128);
	return 0;
}
