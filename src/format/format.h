/* Writes a profile in one of the output formats. */
#pragma once

#include "print/report.h"

typedef struct {
	const char *name;
	/* Errors of the stream itself are left for its owner to find, with ferror and fclose. */
	bool (*write)(const Report *report, FILE *out, GError **error);
	bool is_compressed; /* by its own writer */
} Format;

/* In any letter case. The error lists the names. */
const Format *format_named(const char *name, GError **error);
/* By the file's ending, before any .gz; JSON for any other. NULL for an ending that promises what
 * we do not write. */
const Format *format_for_path(const char *path, GError **error);
bool path_asks_for_gzip(const char *path);
