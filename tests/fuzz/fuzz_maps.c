#include "process/maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_auto(Maps) maps = maps_parse(g_strndup((const char *)data, size));
	for (size_t i = 0; i < maps.count; i++) {
		const Mapping *mapping = &maps.mappings[i];
		g_assert_true(maps_find(&maps, mapping->start) == mapping);
		g_assert_true(maps_find(&maps, mapping->end - 1) == mapping);
		g_assert_cmpuint(strlen(mapping->path), <, size);
	}
	return 0;
}
