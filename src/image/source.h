/* From an address to functions, files and lines. */
#pragma once

#include "base/warning_codes.h"
#include "image/image.h"

typedef struct {
	char **directories; /* --debug-dir; NULL-terminated, or NULL */
	bool debuginfod;
	bool with_locations; /* of variables, which naming has no use for */
} DebugOptions;

/* Looks for the image's debug information, once. Slow, so not for the sampling loop. */
void image_load_debug_info(Image *image, const DebugOptions *options);
/* The same, but it never waits for the network. If debuginfod is to be asked, it is false: the
 * files have then been read whole, and image_load_debug_info does the rest without them. */
bool image_load_local_debug_info(Image *image, const DebugOptions *options);
/* Either of those opens the debug files again. */
void image_close_with_debug_files(Image *image);

/* Why names or lines are missing, where the cause is not simply that there are none. */
typedef struct {
	WarningCode code;
	char *message;
} DebugProblem;

/* Those that loading and the lookups so far have met. */
const DebugProblem *image_debug_problems(Image *image, size_t *count);

typedef struct {
	const char *function; /* short; for unnamed code, module+0xSTART of its unwind entry */
	const char *full_name;
	const char *file; /* NULL when unknown */
	uint32_t line;
	bool inlined;
} SourceFrame;

typedef struct {
	Range function; /* the machine code around the address; of size 0 when unknown */
	size_t count; /* at least 1 */
	SourceFrame frames[]; /* the innermost inlined call first */
} SourcePosition;

/* Cached, and valid as long as the image. Call image_load_debug_info first. */
const SourcePosition *image_source_at(Image *image, uint64_t address);
/* Whether that, and image_dwarf_index, would have nothing slow to load. */
bool image_is_warm_at(Image *image, uint64_t address);
