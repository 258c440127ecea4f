/* Writes a profile in one of the output formats. */
#pragma once

#include "print/report.h"

typedef struct {
	const char *name;
	const char *ending;
	/* Errors of the stream itself are left for its owner to find, with ferror and fclose. */
	bool (*write)(const Report *report, FILE *out, GError **error);
} Format;

/* In any letter case. The error lists the names. */
const Format *format_named(const char *name, GError **error);
/* By the file's ending; JSON for any other. */
const Format *format_for_path(const char *path);
