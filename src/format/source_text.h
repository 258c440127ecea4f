/* Lines of source files. The paths come from binaries and saved runs, so only regular text files
 * are read, and no more than a fixed number of bytes. */
#pragma once

#include "base/base.h"

typedef struct SourceCache SourceCache;

SourceCache *source_cache_new(void);
void source_cache_free(SourceCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceCache, source_cache_free)

/* 0 if the file is not at hand. `path` may be NULL. */
uint32_t source_line_count(SourceCache *cache, const char *path);

/* The line with this number, from 1, or NULL. It is safe to print: indented with spaces, without
 * its ending, and cut short if it is very long. */
char *source_line(SourceCache *cache, const char *path, uint32_t number);
