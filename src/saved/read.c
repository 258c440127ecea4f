#include "saved/read.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/gzip.h"
#include "base/open_files.h"
#include "profile/secrets.h"
#include "saved/saved_run.h"
#include "saved/scan.h"

enum { NEWEST_VERSION = 1 };

typedef struct {
	SavedRun run;
	TableId table; /* the one whose rows are being read, or TABLE_COUNT */
	bool has_format, has_version, has_summary;
	/* A bad row is held back until the format and the version, which may come last, are known:
	 * either would be the real cause. */
	GError *flaw;
	const RunFilter *filter; /* may be NULL */
	bool is_unwanted;
} Reader;

static void reader_clear(Reader *reader)
{
	profile_free(reader->run.profile);
	for (TableId id = 0; id < TABLE_COUNT; id++)
		g_clear_pointer(&reader->run.tables[id], g_array_unref);
	g_clear_error(&reader->flaw);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static bool fail_foreign(GError **error)
{
	return fail(error, "not a saved run: it has no \"format\": \"stackshot\"; "
			   "save one with -o FILE.json");
}

static bool check_format(const json_t *value, GError **error)
{
	const char *format = json_string_value(value);
	if (!format)
		return fail_foreign(error);
	return !g_ascii_strcasecmp(format, "stackshot") ||
	       fail(error, "not a saved run: its format is \"%.40s\", not \"stackshot\"", format);
}

static bool check_version(const json_t *value, GError **error)
{
	double version = json_number_value(value);
	if (version > NEWEST_VERSION)
		return fail(error,
			    "it has version %g of the format, and this stackshot reads only "
			    "version %d; use a newer stackshot",
			    version, NEWEST_VERSION);
	return version == NEWEST_VERSION ||
	       fail(error, "version is not the number %d", NEWEST_VERSION);
}

static bool read_object(Reader *reader, json_t *value, const Field *fields, void *row,
			GError **error)
{
	if (!json_is_object(value))
		return fail(error, "it is not an object");
	return read_fields(value, fields, row, reader->run.profile, error);
}

static bool read_summary(Reader *reader, json_t *value, GError **error)
{
	Summary *summary = &reader->run.profile->summary;
	reader->has_summary = true;
	/* Only a launched program's status is known. */
	summary->launched = json_is_number(json_object_get(value, "exit_code"));
	/* Releases that did not name it ran on no other. */
	summary->architecture = json_object_get(value, "architecture") ? NULL : "x86_64";
	if (!read_object(reader, value, summary_fields, summary, error))
		return false;
	g_autoptr(GDateTime) started =
		summary->started && summary->start_time < 0
			? g_date_time_new_from_iso8601(summary->started, NULL)
			: NULL;
	if (started)
		summary->start_time = (double)g_date_time_to_unix(started);
	return summary->runs || fail(error, "runs is 0, and must be at least 1");
}

static bool read_window_summary(Reader *reader, json_t *value, GError **error)
{
	if (json_is_null(value))
		return true;
	WindowSummary *summary = &reader->run.profile->window_summary;
	summary->median_seconds = summary->p99_seconds = summary->longest_seconds = -1;
	return read_object(reader, value, window_summary_fields, summary, error);
}

static bool begin_table(Reader *reader, TableId id, const json_t *value, GError **error)
{
	if (value)
		return json_is_null(value) || fail(error, "it is not an array");
	if (reader->run.tables[id])
		return fail(error, "the table is there twice");
	size_t row_size = id == TABLE_SAMPLES ? sizeof(SampleLinks) : saved_tables[id].row_size;
	reader->run.tables[id] = g_array_new(FALSE, FALSE, row_size);
	g_array_set_clear_func(reader->run.tables[id], saved_tables[id].clear_row);
	reader->table = id;
	return true;
}

static bool read_member(Reader *reader, const char *key, json_t *value, GError **error)
{
	if (g_str_equal(key, "summary"))
		return read_summary(reader, value, error);
	if (g_str_equal(key, "window_summary"))
		return read_window_summary(reader, value, error);
	for (TableId id = 0; id < TABLE_COUNT; id++)
		if (g_str_equal(key, saved_tables[id].name))
			return begin_table(reader, id, value, error);
	return true;
}

static bool read_row(Reader *reader, json_t *value, GError **error)
{
	const SavedTable *table = &saved_tables[reader->table];
	GArray *rows = reader->run.tables[reader->table];
	if (rows->len == table->most_rows)
		return fail(error, "the table is over the limit of %u rows", table->most_rows);
	void *row = memcpy(g_alloca(table->row_size), table->blank, table->row_size);
	bool is_valid = read_object(reader, value, table->fields, row, error);
	if (!is_valid && table->clear_row)
		table->clear_row(row);
	if (!is_valid)
		return false;
	g_array_append_vals(rows, row, 1);
	if (reader->table == TABLE_SAMPLES)
		g_array_append_val(reader->run.profile->samples, ((SavedSample *)row)->sample);
	return true;
}

static bool may_go_on(Reader *reader, GError **error)
{
	if (!reader->flaw || !reader->has_format || !reader->has_version)
		return true;
	g_propagate_error(error, g_steal_pointer(&reader->flaw));
	return false;
}

static bool is_still_wanted(Reader *reader)
{
	const RunFilter *filter = reader->filter;
	if (!filter || reader->flaw || !reader->has_format || !reader->has_version ||
	    !reader->has_summary)
		return true;
	reader->filter = NULL;
	reader->is_unwanted = !filter->wants(filter->context, &reader->run.profile->summary);
	return !reader->is_unwanted;
}

static bool visit_member(void *context, const char *key, json_t *value, GError **error)
{
	Reader *reader = context;
	reader->table = TABLE_COUNT;
	if (g_str_equal(key, "format")) {
		reader->has_format = true;
		if (!check_format(value, error))
			return false;
	} else if (g_str_equal(key, "version")) {
		reader->has_version = true;
		GError *wrong = NULL;
		if (!check_version(value, &wrong)) {
			g_clear_error(&reader->flaw);
			reader->flaw = wrong;
		}
	} else if (!reader->flaw && !read_member(reader, key, value, &reader->flaw)) {
		g_prefix_error(&reader->flaw, "%s: ", key);
	}
	return may_go_on(reader, error) && is_still_wanted(reader);
}

static bool visit_element(void *context, json_t *value, GError **error)
{
	Reader *reader = context;
	if (reader->table != TABLE_COUNT && !reader->flaw &&
	    !read_row(reader, value, &reader->flaw))
		g_prefix_error(&reader->flaw, "%s[%u]: ", saved_tables[reader->table].name,
			       reader->run.tables[reader->table]->len);
	return may_go_on(reader, error);
}

static bool read_run(Reader *reader, FILE *in, GError **error)
{
	if (!scan_json_object(in, &(JsonVisitor){ visit_member, visit_element, reader }, error))
		return reader->is_unwanted;
	if (!reader->has_format)
		return fail_foreign(error);
	if (!reader->has_version || !reader->has_summary)
		return fail(error, "%s is missing", reader->has_version ? "summary" : "version");
	return link_saved_run(&reader->run, error);
}

/* Root's ownership of a run says little: it may have copied it from anyone. */
static Origin origin_of(int fd, Profile *strings)
{
	struct stat status;
	if (fstat(fd, &status) != 0 || status.st_uid != geteuid())
		return (Origin){ .is_saved = true };
	g_autofree char *path = S_ISREG(status.st_mode) ? real_path_of(fd) : NULL;
	g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
	return (Origin){ true, geteuid() != 0, profile_intern(strings, folder) };
}

static Profile *read_stream(FILE *in, const RunFilter *filter, GError **error)
{
	g_auto(Reader) reader = { .run.profile = profile_new(), .filter = filter };
	profile_set_command(&reader.run.profile->summary.command, NULL);
	if (!read_run(&reader, in, error))
		return NULL;
	reader.run.profile->origin.is_saved = true;
	profile_mask_secrets(reader.run.profile);
	return g_steal_pointer(&reader.run.profile);
}

Profile *read_saved_stream(FILE *in, GError **error)
{
	return read_stream(in, NULL, error);
}

const char *saved_run_name(const char *path)
{
	return g_str_equal(path, "-") ? "standard input" : path;
}

static Profile *read_descriptor(int fd, const RunFilter *filter, GError **error)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && !check_file_size(status.st_size, error))
		return NULL;
	FILE *in = gzip_open_to_read(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (!in) {
		(void)fail(error, "%s", g_strerror(errno));
		return NULL;
	}
	Profile *profile = read_stream(in, filter, error);
	fclose(in);
	if (profile)
		profile->origin = origin_of(fd, profile);
	return profile;
}

Profile *read_saved_run(const char *path, GError **error)
{
	return read_saved_run_if(path, NULL, error);
}

Profile *read_saved_run_if(const char *path, const RunFilter *filter, GError **error)
{
	auto_close int fd = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						   : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		(void)fail_with_errno(error, "%s", saved_run_name(path));
		return NULL;
	}
	Profile *profile = read_descriptor(fd, filter, error);
	if (!profile)
		g_prefix_error(error, "%s: ", saved_run_name(path));
	return profile;
}
