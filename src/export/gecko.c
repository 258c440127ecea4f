/* Version 24 of Firefox's format, which the Firefox Profiler and Perfetto read. Each thread has
 * tables of its own, and a row for every sample. */
#include <inttypes.h>

#include "analysis/keyed.h"
#include "analysis/rank.h"
#include "analysis/shot_times.h"
#include "analysis/stalls.h"
#include "export/export.h"
#include "print/json_writer.h"
#include "print/labels.h"
#include "print/units.h"

/* More would make a file that no browser opens. */
enum { MOST_SAMPLES = 10000000, NONE = -1, INTERVAL_PHASE = 1 };

/* The viewer wants a grey one, for what has none. */
static const char *const categories[ACTIVITY_COUNT][2] = {
	[ACTIVITY_RUNNING] = { "Running", "green" },
	[ACTIVITY_LOCK] = { "Waiting for a lock", "red" },
	[ACTIVITY_FILE] = { "Waiting for a file", "orange" },
	[ACTIVITY_PEER] = { "Waiting for a socket or pipe", "blue" },
	[ACTIVITY_OTHER] = { "Other wait", "purple" },
	[ACTIVITY_STOPPED] = { "Stopped", "grey" },
};

typedef struct {
	FILE *out;
	const GArray *timed_shots;
	const Stalls *stalls;
	const Profile *profile;
	/* The tables of one thread. Those that find an index hold it plus one. */
	json_t *strings, *string_indexes, *frames, *stacks;
	KeyedRows *frame_indexes, *stack_indexes, *leaf_indexes;
} Writer;

static void write_member(FILE *out, const char *before, json_t *value)
{
	fputs(before, out);
	write_compact(out, value);
}

static double milliseconds(const Writer *writer, uint64_t shot)
{
	return 1000 * time_of_shot(writer->timed_shots, shot);
}

static json_t *string_index(Writer *writer, const char *text)
{
	g_autofree char *shown = printable(text);
	if (!json_object_get(writer->string_indexes, shown)) {
		json_object_set_new(writer->string_indexes, shown,
				    json_integer((json_int_t)json_array_size(writer->strings)));
		json_array_append_new(writer->strings, text_value(shown));
	}
	return json_incref(json_object_get(writer->string_indexes, shown));
}

/* The viewer takes what follows "in" for a library, and tells functions of one name apart by it. */
static char *location(const Frame *frame)
{
	const char *place = frame->module ? frame->module->name : frame->file;
	g_autofree char *plain = place ? g_strdelimit(g_strdup(place), "()", '_') : NULL;
	return plain ? g_strdup_printf("%s (in %s)", frame->function, plain)
		     : g_strdup(frame->function);
}

static int frame_index(Writer *writer, const Frame *frame, int activity)
{
	int *index =
		keyed_row(writer->frame_indexes, KEY(WORD(frame->function), WORD(frame->module),
						     WORD(frame->file), frame->line, activity));
	if (!*index) {
		g_autofree char *text = location(frame);
		json_array_append_new(writer->frames,
				      json_pack("[obnnnonoi]", string_index(writer, text), false,
						positive_value(frame->line), json_integer(activity),
						0));
		*index = (int)json_array_size(writer->frames);
	}
	return *index - 1;
}

static int extend_stack(Writer *writer, int prefix, const Frame *frame, Activity activity)
{
	int last = frame_index(writer, frame, (int)activity);
	int *index = keyed_row(writer->stack_indexes, KEY(prefix, last));
	if (!*index) {
		json_array_append_new(writer->stacks, json_pack("[oi]", count_value(prefix), last));
		*index = (int)json_array_size(writer->stacks);
	}
	return *index - 1;
}

/* The viewer colours a sample as its leaf, so that has the thread's state. */
static int stack_index(Writer *writer, const Sample *sample)
{
	static const Frame gap = { .function = INCOMPLETE_LABEL };
	const Stack *stack = sample->stack;
	Activity activity = activity_of(sample);
	int *known = keyed_row(writer->leaf_indexes, KEY(stack->id, activity));
	if (*known)
		return *known - 1;
	int index =
		stack->end == END_ROOT ? NONE : extend_stack(writer, NONE, &gap, ACTIVITY_RUNNING);
	for (uint32_t i = stack->depth; i-- > 0;)
		index = extend_stack(writer, index, stack->frames[i],
				     i ? ACTIVITY_RUNNING : activity);
	*known = index + 1;
	return index;
}

/* The rows of a group of tasks overlap, and must go out in order of time. */
static void write_samples(Writer *writer, const GPtrArray *rows)
{
	fputs(",\n\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"responsiveness\":2},\"data\":[",
	      writer->out);
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	const char *separator = "";
	uint64_t shot = 0;
	for (guint next = 0; next < rows->len || open->len; shot++) {
		if (!open->len)
			shot = ((Sample *)rows->pdata[next])->shot;
		while (next < rows->len && ((Sample *)rows->pdata[next])->shot <= shot)
			g_ptr_array_add(open, rows->pdata[next++]);
		char time[G_ASCII_DTOSTR_BUF_SIZE];
		g_ascii_formatd(time, sizeof time, "%.3f", milliseconds(writer, shot));
		for (guint i = open->len; i-- > 0;) {
			const Sample *row = open->pdata[i];
			int stack = stack_index(writer, row);
			for (uint64_t n = samples_per_shot(row); n > 0; n--, separator = ",")
				fprintf(writer->out, "%s[%d,%s,0]", separator, stack, time);
			if (end_shot(row) <= shot + 1)
				g_ptr_array_remove_index_fast(open, i);
		}
	}
	fputs("]}", writer->out);
}

typedef struct {
	char *label;
	uint64_t first, end;
	Activity activity;
} Marker;

/* Takes the next one's label over. That may be NULL, for no marker. */
static void extend_marker(Writer *writer, json_t *markers, Marker *open, Marker next)
{
	if (!g_strcmp0(open->label, next.label) && open->end == next.first) {
		next.first = open->first;
	} else if (open->label) {
		json_array_append_new(markers,
				      json_pack("[offiin]", string_index(writer, open->label),
						milliseconds(writer, open->first),
						milliseconds(writer, open->end), INTERVAL_PHASE,
						open->activity));
	}
	g_free(open->label);
	*open = next;
}

/* What was waited for, and the stalls. */
static json_t *markers_value(Writer *writer, const GPtrArray *rows)
{
	json_t *markers = json_array();
	Marker wait = { 0 }, stall = { 0 };
	for_each (Sample, row, rows) {
		if (row->tasks)
			break;
		bool is_in_stall =
			writer->stalls->of_row[row_index(writer->profile, row)] != NO_STALL;
		extend_marker(writer, markers, &wait,
			      (Marker){ row->state == STATE_BLOCKED ? wait_label(row) : NULL,
					row->shot, end_shot(row), activity_of(row) });
		extend_marker(writer, markers, &stall,
			      (Marker){ is_in_stall ? g_strdup("Stall") : NULL, row->shot,
					end_shot(row), ACTIVITY_STOPPED });
	}
	extend_marker(writer, markers, &wait, (Marker){ 0 });
	extend_marker(writer, markers, &stall, (Marker){ 0 });
	return markers;
}

static void write_tables(Writer *writer, const GPtrArray *rows)
{
	write_samples(writer, rows);
	write_member(
		writer->out,
		",\n\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,"
		"\"category\":4,\"data\":5},\"data\":",
		markers_value(writer, rows));
	write_member(writer->out,
		     "},\n\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,"
		     "\"innerWindowID\":2,\"implementation\":3,\"optimizations\":4,\"line\":5,"
		     "\"column\":6,\"category\":7,\"subcategory\":8},\"data\":",
		     writer->frames);
	write_member(writer->out,
		     "},\n\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":",
		     writer->stacks);
	write_member(writer->out, "},\n\"stringTable\":", writer->strings);
}

static void write_thread(Writer writer, const ProfileThread *thread, const GPtrArray *rows)
{
	g_autofree char *name = thread_title(thread);
	g_autofree char *process = command_name(thread->process->command);
	/* A group of tasks has no id, and the viewer wants one of its own for each track. */
	int64_t tid = thread->tid ?: -1 - (int64_t)thread->id;
	write_member(writer.out, "\n{\"name\":", text_value(name));
	write_member(writer.out, ",\"processName\":", text_value(process));
	fprintf(writer.out,
		",\"processType\":\"default\",\"pid\":%d,\"tid\":%" PRId64
		",\"registerTime\":0,\"unregisterTime\":null",
		thread->process->pid, tid);

	g_autoptr(KeyedRows) frames = writer.frame_indexes = keyed_rows_new(sizeof(int));
	g_autoptr(KeyedRows) stacks = writer.stack_indexes = keyed_rows_new(sizeof(int));
	g_autoptr(KeyedRows) leaves = writer.leaf_indexes = keyed_rows_new(sizeof(int));
	json_auto_t *strings = writer.string_indexes = json_object();
	writer.strings = json_array();
	writer.frames = json_array();
	writer.stacks = json_array();
	write_tables(&writer, rows);
	fputc('}', writer.out);
}

static json_t *meta_value(const Profile *profile)
{
	const Summary *summary = &profile->summary;
	json_t *named = json_array();
	for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		json_array_append_new(
			named, json_pack("{ss ss s[s]}", "name", categories[activity][0], "color",
					 categories[activity][1], "subcategories", "Other"));
	g_autofree char *title = run_title(profile);
	double interval = summary->wall_seconds > 0 && summary->shots
				  ? 1000 * summary->wall_seconds / summary->shots
				  : 1;
	return json_pack("{si sf sf sn so si si si si si sb so s[]}", "version", 24, "interval",
			 interval, "startTime", 1000 * MAX(summary->start_time, 0), "shutdownTime",
			 "product", text_value(title), "processType", 0, "stackwalk", 1, "debug", 0,
			 "gcpoison", 0, "asyncstack", 0, "presymbolicated", true, "categories",
			 named, "markerSchema");
}

bool write_gecko(const Report *report, FILE *out, GError **error)
{
	g_autoptr(Selection) selection = select_samples(report->profile, report->view);
	if (selection->samples > MOST_SAMPLES)
		return fail(error,
			    "%s are too many for the Gecko format, whose limit is %s; narrow them "
			    "with --from and --to, or --thread",
			    counted(selection->samples, "sample").text, grouped(MOST_SAMPLES).text);
	const Profile *profile = selection->profile;
	g_autoptr(GPtrArray) by_thread = ranked_rows_by_thread(selection);
	g_autoptr(GArray) timed_shots = find_timed_shots(profile);
	g_autoptr(Stalls) stalls = find_stalls(profile, report->view->slower_than_ns);
	g_autoptr(Ranking) threads = rank(selection, RANK_BY_THREAD);

	write_member(out, "{\"meta\":", meta_value(profile));
	fputs(",\n\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[", out);
	for_each (RankedRow, row, threads->rows) {
		fputs(row->id ? "," : "", out);
		write_thread((Writer){ out, timed_shots, stalls, profile }, row->thread,
			     by_thread->pdata[row->thread->id]);
	}
	fputs("]}\n", out);
	return true;
}
