/* Follows a process's perf map, which may appear, grow or be rewritten at any time. */
#pragma once

#include <sys/stat.h>

#include "base/warnings.h"
#include "process/address_space.h"
#include "runtime/perf_map/perf_map.h"

enum { MAX_PERF_MAP_BYTES = 128 << 20, MAX_PERF_MAP_NAMES = 1000000 };

typedef struct {
	AddressSpace *space;
	Warnings *warnings;
	char *path; /* in the process's root */
	PerfMap *names; /* NULL until a file has been accepted */

	struct stat seen;
	bool is_over_limit;
	off_t consumed;
	char tail[64]; /* of what was consumed: if it has changed, the file was rewritten */
} PerfMapFile;

void perf_map_file_update(PerfMapFile *file);
void perf_map_file_clear(PerfMapFile *file);
