/* Writes a profile in one of the output formats. */
#pragma once

#include <stdio.h>

#include "analysis/view.h"

typedef struct {
	const Profile *profile;
	const View *view;
	bool colour;
	int columns; /* of the terminal, or 0 */
} Report;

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

bool write_text(const Report *report, FILE *out, GError **error);
bool write_json(const Report *report, FILE *out, GError **error);
