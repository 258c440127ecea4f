/* The input is edits to the memory of a real Go, asyncio, PHP, Java or Node process. */
#include "../unit/frozen_runtimes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_damaged_runtime(data, size);
	return 0;
}
