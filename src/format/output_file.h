/* Puts a report into a file without ever damaging what was there. */
#pragma once

#include "format/format.h"

/* Whether output_file_write can be expected to work. Leaves nothing behind. */
bool output_file_check(const char *path, GError **error);

/* Or not there yet, so that it can be written again and again. */
bool output_file_is_regular(const char *path);

/* A regular file is replaced atomically and keeps its permissions, and its owner and group where we
 * may set them. Anything else, such as a pipe, is written as it is. For links, see output_place.h.
 */
bool output_file_write(const char *path, const Format *format, const Report *report,
		       GError **error);
