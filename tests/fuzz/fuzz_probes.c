/* The same bytes as a section of notes and as the loader's cache. */
#include <string.h>

#include "image/loader_cache.h"
#include "image/probes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t word_size = 4; word_size <= 8; word_size += 4) {
		g_autoptr(GArray) probes = probes_parse(data, size, word_size, size);
		for (size_t i = 0; i < probes->len; i++) {
			const Probe *probe = &g_array_index(probes, Probe, i);
			g_autofree char *name = probe_full_name(probe);
			g_autofree char *spelling = probe_spelling(name);
			g_assert_null(strstr(spelling, "__"));
			g_assert_cmpuint(strlen(name) + strlen(probe->arguments), <, size);
		}
	}
	g_autoptr(GPtrArray) paths = loader_cache_paths((const char *)data, size, "libc.so.6");
	for_each (const char, path, paths)
		g_assert_cmpuint(strlen(path), <, size);
	return 0;
}
