/* Whatever the reader accepts, every later stage must cope with, and the JSON that is written from
 * it must be accepted again. */
#include <stdlib.h>

#include "analysis/merge.h"
#include "format/diff_output.h"
#include "format/format.h"
#include "format/json_read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Profile *read_bytes(const void *data, size_t size, GError **error)
{
	FILE *in = fmemopen((void *)data, size, "r");
	Profile *profile = read_saved_stream(in, error);
	fclose(in);
	return profile;
}

static Profile *save_and_read(const Profile *profile, const View *view)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	write_json(&(Report){ profile, view }, out, NULL);
	fclose(out);
	g_autoptr(GError) error = NULL;
	Profile *again = read_bytes(text, size, &error);
	if (!again)
		g_error("what was written cannot be read: %s", error->message);
	return again;
}

static void write_all(const Profile *before, const Profile *after, View *view, size_t choice)
{
	static const char *const exports[] = { "html", "svg", "folded", "pprof", "speedscope" };
	FILE *out = fopen("/dev/null", "w");
	Report report = { after, view, choice & 1, (int)(choice % 120) };
	write_text(&report, out, NULL);
	format_named(exports[choice % G_N_ELEMENTS(exports)], NULL)->write(&report, out, NULL);
	g_autoptr(Diff) diff = diff_runs(before, after, view, NULL);
	if (diff && diff->tables[view->by]) {
		write_diff_text(diff, view, report.colour, report.columns, out);
		write_diff_json(diff, out);
	}
	fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = read_bytes(data, size, &error);
	if (!profile == !error)
		abort();
	if (!profile)
		return 0;
	View view = {
		.by = size % RANK_KEY_COUNT,
		.idle = size % 7 == 0,
		.stacks = size % 11 == 0,
		.all = size % 13 == 0,
		.focus_glob = size % 17 < 3 ? "*a*" : NULL,
	};
	g_autoptr(Merger) merger = merger_new();
	merger_add(merger, save_and_read(profile, &view), NULL);
	if (size % 19 < 6)
		merger_add(merger, read_bytes(data, size, NULL), NULL);
	g_autoptr(Profile) total = merger_finish(merger);
	write_all(profile, total, &view, size);
	return 0;
}
