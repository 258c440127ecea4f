#include "image/loader_cache.h"

#include <string.h>

#define MAGIC "glibc-ld.so.cache1.1"

typedef struct {
	char magic[sizeof MAGIC - 1];
	uint32_t count;
	uint32_t unused[6];
} Header;

typedef struct {
	uint32_t flags, name, path, os_version;
	uint64_t processor_features;
} Entry;

static const char *string_at(const char *table, size_t size, uint32_t offset)
{
	return offset < size && memchr(table + offset, '\0', size - offset) ? table + offset : NULL;
}

GPtrArray *loader_cache_paths(const char *cache, size_t size, const char *library)
{
	GPtrArray *paths = g_ptr_array_new();
	/* Before glibc 2.32, a table in an older format comes first. */
	const char *table = size ? memmem(cache, size, MAGIC, strlen(MAGIC)) : NULL;
	size = table ? size - (table - cache) : 0;
	Header header;
	if (size < sizeof header)
		return paths;
	memcpy(&header, table, sizeof header);
	for (size_t i = 0; i < MIN(header.count, (size - sizeof header) / sizeof(Entry)); i++) {
		Entry entry;
		memcpy(&entry, table + sizeof header + i * sizeof entry, sizeof entry);
		const char *path = string_at(table, size, entry.path);
		if (path && !entry.processor_features &&
		    !g_strcmp0(string_at(table, size, entry.name), library))
			g_ptr_array_add(paths, (char *)path);
	}
	return paths;
}
