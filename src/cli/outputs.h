/* Where a profile goes: the terminal, standard output and the files of -o. */
#pragma once

#include "cli/arguments.h"

typedef struct {
	bool json;
	const Format *format; /* --format, or NULL */
	GPtrArray *paths; /* NULL without -o */
} Outputs;

void outputs_clear(Outputs *outputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outputs, outputs_clear)

OptionGroup output_options(Outputs *outputs);

/* Before the work starts: can every file be written? */
bool outputs_check(const Outputs *outputs, GError **error);
/* The first output that would replace one of these runs with less than all of it, or NULL. */
const char *outputs_find_lost_run(const Outputs *outputs, const GPtrArray *runs, bool is_cropped);
/* Whether standard output is to carry data and nothing else. */
bool outputs_use_stdout(const Outputs *outputs);
/* Writes every output, printing a line for each that fails. The text goes to `text_stream`,
 * unless data on standard output takes its place. */
bool outputs_write(const Outputs *outputs, const Profile *profile, const View *view,
		   FILE *text_stream);

/* The same for the files alone, and for only those of JSON that can be replaced. */
bool outputs_write_files(const Outputs *outputs, const Profile *profile, const View *view);
bool outputs_update_json(const Outputs *outputs, const Profile *profile, const View *view);
bool outputs_have_json_file(const Outputs *outputs);

/* The first file that has no %t in its name, or NULL; and the paths of those that have. */
const char *outputs_find_fixed_name(const Outputs *outputs);
GPtrArray *outputs_list_timed_paths(const Outputs *outputs, const Summary *summary);

/* Replaces a regular file atomically. `path` may hold %p, %h and %t. */
bool write_report_file(const char *path, const Format *format, const Report *report,
		       GError **error);
/* Flushes standard output or standard error, and finds out whether all was written. */
bool finish_stream(FILE *stream, GError **error);
