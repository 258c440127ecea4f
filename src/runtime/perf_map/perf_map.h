/* The contents of a perf map: lines of a start and a size in hex, and a name. */
#pragma once

#include "base/base.h"

enum { MAX_PERF_MAP_LINE_BYTES = 4096 };

typedef struct PerfMap PerfMap;

PerfMap *perf_map_new(void);
void perf_map_free(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)

/* Takes the file in pieces of any size. A line counts once it is ended, and overrides earlier ones
 * where they overlap. A longer line than the limit has its name cut. */
void perf_map_add_text(PerfMap *map, const char *text, size_t size);

/* How many separate ranges have a name. */
size_t perf_map_size(const PerfMap *map);
/* NULL if no line covers the address. */
const char *perf_map_name_at(const PerfMap *map, uint64_t address);
