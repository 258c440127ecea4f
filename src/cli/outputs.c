#include "cli/outputs.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/open_files.h"
#include "format/output_file.h"

void outputs_clear(Outputs *outputs)
{
	g_clear_pointer(&outputs->paths, g_ptr_array_unref);
}

static bool set_output_option(void *target, const char *name, const char *value, GError **error)
{
	Outputs *outputs = target;
	if (g_str_equal(name, "json"))
		return outputs->json = true;
	if (g_str_equal(name, "format"))
		return (outputs->format = format_named(value, error));
	if (!*value || g_str_equal(value, "-"))
		return fail_usage(error, "--output takes a file's name; for standard output, use "
					 "--json or --format alone");
	if (!outputs->paths)
		outputs->paths = g_ptr_array_new();
	g_ptr_array_add(outputs->paths, (char *)value);
	return true;
}

OptionGroup output_options(Outputs *outputs)
{
	static const Option table[] = {
		JSON_OPTION,
		{ "output", 'o', "FILE",
		  "also write FILE, in the format of its ending;\nrepeats; %p is the target's pid, %h the host,\nand %t the time of the start" },
		{ "format", 0, "NAME",
		  "text, json, html, svg, folded, pprof, speedscope or\ngecko: for -o, or else for standard output" },
		{ NULL },
	};
	return (OptionGroup){ "Output", table, set_output_option, outputs };
}

/* The format of the data on standard output, or NULL. */
static const Format *stdout_format(const Outputs *outputs)
{
	if (outputs->json)
		return format_named("json", NULL);
	return outputs->paths ? NULL : outputs->format;
}

bool outputs_use_stdout(const Outputs *outputs)
{
	return stdout_format(outputs);
}

static void append_time(GString *path, double unix_time)
{
	int64_t ms = llround(MAX(unix_time, 0) * 1000);
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(ms / 1000);
	g_autofree char *text = time ? g_date_time_format(time, "%Y%m%dT%H%M%S") : NULL;
	g_string_append_printf(path, "%s.%03dZ", text ?: "unknown", (int)(ms % 1000));
}

/* With a pid below 0, gives 0 in its place. */
static char *expand_path(const char *pattern, const Summary *summary)
{
	GString *path = g_string_new(NULL);
	/* A saved run's host name is untrusted, and must not choose the directory. */
	g_autofree char *safe_host = g_strcanon(g_strdup(summary->host ?: "unknown"),
						G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.", '_');
	if (*safe_host == '.')
		*safe_host = '_';
	for (const char *at = pattern; *at; at++) {
		char field = at[0] == '%' ? at[1] : '\0';
		if (field == 'p')
			g_string_append_printf(path, "%d", MAX(summary->pid, 0));
		else if (field == 'h')
			g_string_append(path, safe_host);
		else if (field == 't')
			append_time(path, summary->start_time);
		else
			g_string_append_c(path, *at);
		at += field && strchr("pht%", field);
	}
	return g_string_free(path, FALSE);
}

static char *example_path(const char *pattern, double start_time)
{
	return expand_path(pattern,
			   &(Summary){ .host = g_get_host_name(), .start_time = start_time });
}

static bool is_timed(const char *pattern)
{
	g_autofree char *first = example_path(pattern, 0), *later = example_path(pattern, 1);
	return !g_str_equal(first, later);
}

static bool is_regular(const char *pattern)
{
	g_autofree char *path = example_path(pattern, 0);
	return output_file_is_regular(path);
}

const char *outputs_find_fixed_name(const Outputs *outputs)
{
	for_each (const char, pattern, outputs->paths)
		if (!is_timed(pattern) && is_regular(pattern))
			return pattern;
	return NULL;
}

GPtrArray *outputs_list_timed_paths(const Outputs *outputs, const Summary *summary)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	for_each (const char, pattern, outputs->paths)
		if (is_timed(pattern))
			g_ptr_array_add(paths, expand_path(pattern, summary));
	return paths;
}

static const Format *format_of(const Outputs *outputs, const char *pattern)
{
	return outputs->format ?: format_for_path(pattern, NULL);
}

static bool is_json_file(const Outputs *outputs, const char *pattern)
{
	return format_of(outputs, pattern) == format_named("json", NULL) && is_regular(pattern);
}

const char *outputs_find_lost_run(const Outputs *outputs, const GPtrArray *runs, bool is_cropped)
{
	for (guint i = 0; outputs->paths && i < outputs->paths->len; i++) {
		const char *path = outputs->paths->pdata[i];
		if (!is_cropped && is_json_file(outputs, path))
			continue;
		for_each (const char, run, runs)
			if (same_regular_file(path, run))
				return path;
	}
	return NULL;
}

bool outputs_have_json_file(const Outputs *outputs)
{
	for (guint i = 0; outputs->paths && i < outputs->paths->len; i++)
		if (is_json_file(outputs, outputs->paths->pdata[i]))
			return true;
	return false;
}

bool outputs_check(const Outputs *outputs, GError **error)
{
	const Format *format = stdout_format(outputs);
	if (outputs->json && !outputs->paths && outputs->format && outputs->format != format)
		return fail_usage(error,
				  "--json and --format %s both want standard output; add -o FILE",
				  outputs->format->name);
	if (format && g_str_equal(format->name, "pprof") && isatty(STDOUT_FILENO))
		return fail_usage(error,
				  "pprof is binary; use -o FILE.pb.gz or redirect the output");
	if (!outputs->paths)
		return true;
	for_each (char, pattern, outputs->paths) {
		g_autofree char *path = example_path(pattern, 0);
		if ((!outputs->format && !format_for_path(path, error)) ||
		    !output_file_check(path, error))
			return false;
	}
	return true;
}

bool write_report_file(const char *pattern, const Format *format, const Report *report,
		       GError **error)
{
	g_autofree char *path = expand_path(pattern, &report->profile->summary);
	return output_file_write(path, format, report, error);
}

bool finish_stream(FILE *stream, GError **error)
{
	/* A reader that has seen enough, such as head, is no failure. */
	if ((fflush(stream) == 0 && !ferror(stream)) || errno == EPIPE)
		return true;
	return fail_with_errno(error, "cannot write to standard %s",
			       stream == stdout ? "output" : "error");
}

static bool write_stream(const Format *format, Report report, FILE *stream, GError **error)
{
	report.colour = wants_colour(stream);
	report.columns = terminal_columns(stream);
	return format->write(&report, stream, error) && finish_stream(stream, error);
}

static void note_failure(GPtrArray *failures, GError **error)
{
	g_ptr_array_add(failures, g_steal_pointer(error));
}

static GPtrArray *write_files(const Outputs *outputs, const Report *report, bool only_json)
{
	GPtrArray *failures = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
	GError *error = NULL;
	for (guint i = 0; outputs->paths && i < outputs->paths->len; i++) {
		const char *path = outputs->paths->pdata[i];
		if ((!only_json || is_json_file(outputs, path)) &&
		    !write_report_file(path, format_of(outputs, path), report, &error))
			note_failure(failures, &error);
	}
	return failures;
}

/* Takes them over, and returns whether there are none. */
static bool report_failures(GPtrArray *taken)
{
	g_autoptr(GPtrArray) failures = taken;
	for_each (GError, failure, failures)
		report_error(failure, false);
	return failures->len == 0;
}

bool outputs_write_files(const Outputs *outputs, const Profile *profile, const View *view)
{
	return report_failures(write_files(outputs, &(Report){ profile, view }, false));
}

bool outputs_update_json(const Outputs *outputs, const Profile *profile, const View *view)
{
	return report_failures(write_files(outputs, &(Report){ profile, view }, true));
}

bool outputs_write(const Outputs *outputs, const Profile *profile, const View *view,
		   FILE *text_stream)
{
	Report report = { profile, view };
	GPtrArray *failures = write_files(outputs, &report, false);
	GError *error = NULL;
	const Format *text = format_named("text", NULL), *data = stdout_format(outputs);
	FILE *stream = data ? stdout : text_stream;
	if (!write_stream(data ? data : text, report, stream, &error)) {
		note_failure(failures, &error);
		/* The run cannot be had again, so at least its text is shown. */
		if (stream == stdout)
			write_stream(text, report, stderr, NULL);
	}
	return report_failures(failures);
}
