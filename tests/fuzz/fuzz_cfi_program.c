/* One function's unwind program, as it reaches libunwind. */
#include "../unit/cfi_programs.h"
#include "../unit/hostile_stacks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(Image) image = image_with_cfi_program(data, size);
	g_autoptr(GRand) random = g_rand_new_with_seed(size);
	walk_hostile_stacks(image, random, 8);
	return 0;
}
