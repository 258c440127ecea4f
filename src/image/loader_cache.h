/* The table of libraries that ldconfig leaves in /etc/ld.so.cache. */
#pragma once

#include "base/base.h"

/* The paths that it lists for a library, one for each architecture. They point into `cache`. */
GPtrArray *loader_cache_paths(const char *cache, size_t size, const char *library);
