/* Whatever the reader accepts, every later stage must cope with, and the JSON that is written from
 * it must be accepted again. */
#include <jansson.h>
#include <stdlib.h>

#include "analysis/merge.h"
#include "diff/write.h"
#include "format/format.h"
#include "html/html.h"
#include "saved/read.h"
#include "saved/write.h"
#include "text/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static json_t *any_child(json_t *parent, GRand *chance, const char **key)
{
	size_t index =
		g_rand_int(chance) % MAX(json_array_size(parent) + json_object_size(parent), 1);
	json_t *child;
	json_object_foreach(parent, *key, child) if (!index--) return child;
	return json_array_get(parent, index);
}

/* Repeats an element, or gives a number or a field of a row another value. */
static void change_one_value(json_t *parent, json_t *sibling, GRand *chance)
{
	static const json_int_t numbers[] = { 0, 1, 2, 3, 7, 8, 9, 49, 50, 20000000, INT32_MAX };
	const char *key = NULL, *unused;
	json_t *child = any_child(parent, chance, &key);
	bool is_nested = json_is_object(child) || json_is_array(child);
	if (!child)
		return;
	if (is_nested && (key || g_rand_int_range(chance, 0, 4)))
		change_one_value(child, any_child(parent, chance, &unused), chance);
	else if (!key)
		json_array_append_new(parent, json_deep_copy(child));
	else if (json_is_number(child) && g_rand_boolean(chance))
		json_object_set_new(
			parent, key,
			json_integer(numbers[g_rand_int(chance) % G_N_ELEMENTS(numbers)]));
	else if (json_object_get(sibling, key))
		json_object_set_new(parent, key, json_deep_copy(json_object_get(sibling, key)));
	else
		json_object_set_new(parent, key, json_null());
}

/* Most changes to bytes only break the JSON, and so never reach the later stages. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	json_auto_t *document = seed % 3 ? json_loadb((char *)data, size, 0, NULL) : NULL;
	if (!document)
		return LLVMFuzzerMutate(data, size, room);
	g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
	change_one_value(document, NULL, chance);
	return MIN(json_dumpb(document, (char *)data, room, JSON_COMPACT), room);
}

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
	enum { FEW_SHOTS = 1000 };
	static const char *const exports[] = { "html", "svg", "folded", "pprof", "speedscope" };
	FILE *out = fopen("/dev/null", "w");
	Report report = { after, view, choice & 1, (int)(choice % 120) };
	write_text(&report, out, NULL);
	format_named(exports[choice % G_N_ELEMENTS(exports)], NULL)->write(&report, out, NULL);
	/* It has a row for every shot. */
	if (after->summary.shots < FEW_SHOTS && !view->tasks)
		format_named("gecko", NULL)->write(&report, out, NULL);
	g_autoptr(Diff) diff = diff_runs(before, after, view, NULL);
	if (diff && diff->tables[view->by]) {
		DiffReport whole = { report, diff };
		write_diff_text(&whole.report, out, NULL);
		(choice & 2 ? write_diff_html : write_diff_json)(&whole.report, out, NULL);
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
		.values.all_arguments = size % 3,
		.stalls = size % 23 < 4,
	};
	if (size % 29 < 6)
		view.stretch =
			(Stretch){ { MARK_ELAPSED, 0.25 }, { MARK_ELAPSED, (double)(size % 5) } };
	g_autoptr(Merger) merger = merger_new();
	merger_add(merger, save_and_read(profile, &view), NULL);
	if (size % 19 < 6) {
		Profile *next = read_bytes(data, size, NULL);
		next->summary.part += size % 2 ? next->summary.parts : 0;
		merger_add(merger, next, NULL);
	}
	g_autoptr(Profile) total = merger_finish(merger);
	write_all(profile, total, &view, size);
	return 0;
}
