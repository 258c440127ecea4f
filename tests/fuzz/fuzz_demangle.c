#include "exercise_naming.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *symbol = g_strndup(size ? (const char *)data : "", size);
	exercise_demangling(symbol);
	return 0;
}
