/* An ELF file's unwind tables and code, under stacks that its last four bytes choose. */
#include "../unit/hostile_stacks.h"
#include "process/memory_image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t read_input(void *input, uint64_t address, void *buffer, size_t size)
{
	const void *bytes = g_bytes_get_region(input, 1, address, size);
	if (bytes)
		memcpy(buffer, bytes, size);
	return bytes ? size : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint32_t seed;
	if (size < sizeof(seed))
		return 0;
	memcpy(&seed, data + size - sizeof(seed), sizeof(seed));
	g_autoptr(GBytes) input = g_bytes_new_static(data, size);
	g_autoptr(GBytes) file =
		seed % 8 == 7 ? rebuild_elf(read_input, input, 0) : g_bytes_ref(input);
	g_autoptr(Image) image = file ? image_from_bytes(file, "fuzzed", NULL) : NULL;
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	if (image)
		walk_hostile_stacks(image, random, 32);
	return 0;
}
