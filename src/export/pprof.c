/* A gzipped protocol buffer, as pprof's profile.proto defines it. */
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "export/export.h"
#include "export/protobuf.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

/* Repeated fields may be interleaved, so a string, function or location is written when it is
 * first needed. Each table maps what identifies a row, as GBytes, to its id. */
typedef struct {
	GString *message;
	GHashTable *strings, *functions, *locations;
	uint32_t *mapping_ids; /* by module */
} Encoder;

/* A saved run may claim any duration. */
static uint64_t whole_nanoseconds(double ns)
{
	return ns > 0 && ns < (double)INT64_MAX ? (uint64_t)(ns + 0.5) : 0;
}

/* 0 with windows, whose shots are not spread over the run and so do not measure its time. */
static double shot_period_ns(const Profile *profile)
{
	const Summary *summary = &profile->summary;
	if (!summary->shots || profile->window_summary.description)
		return 0;
	return summary->wall_seconds * NS_PER_S / summary->shots;
}

static GHashTable *id_table_new(void)
{
	return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				     NULL);
}

/* Ids count from 1. Returns whether this one is new. */
static bool assign_id(GHashTable *table, const void *key, size_t size, uint64_t *id)
{
	g_autoptr(GBytes) bytes = g_bytes_new(key, size);
	*id = GPOINTER_TO_SIZE(g_hash_table_lookup(table, bytes));
	if (*id)
		return false;
	*id = g_hash_table_size(table) + 1;
	g_hash_table_insert(table, g_steal_pointer(&bytes), GSIZE_TO_POINTER(*id));
	return true;
}

/* Readers print these strings as they are, hence `printable`. */
static uint64_t string_id(Encoder *encoder, const char *text)
{
	uint64_t id = 0;
	if (text && *text && assign_id(encoder->strings, text, strlen(text), &id)) {
		g_autofree char *shown = printable(text);
		protobuf_bytes(encoder->message, PROFILE_STRING, shown, strlen(shown));
	}
	return id;
}

static uint64_t function_id(Encoder *encoder, const Frame *frame)
{
	uint64_t id;
	const char *key[] = { frame->function, frame->full_name, frame->file };
	if (assign_id(encoder->functions, key, sizeof key, &id)) {
		g_autoptr(GString) function = g_string_new(NULL);
		protobuf_number(function, FUNCTION_ID, id);
		protobuf_number(function, FUNCTION_NAME, string_id(encoder, frame->function));
		protobuf_number(function, FUNCTION_SYSTEM_NAME,
				string_id(encoder, frame->full_name));
		protobuf_number(function, FUNCTION_FILE, string_id(encoder, frame->file));
		protobuf_nest(encoder->message, PROFILE_FUNCTION, function);
	}
	return id;
}

/* One address: the calls that were inlined there, then the function that holds them. */
static uint64_t location_id(Encoder *encoder, const Frame *const *frames, uint32_t count)
{
	uint64_t id;
	if (!assign_id(encoder->locations, frames, count * sizeof *frames, &id))
		return id;
	g_autoptr(GString) location = g_string_new(NULL);
	g_autoptr(GString) line = g_string_new(NULL);
	protobuf_number(location, LOCATION_ID, id);
	if (frames[0]->module) {
		protobuf_number(location, LOCATION_MAPPING,
				encoder->mapping_ids[frames[0]->module->id]);
		if (frames[0]->address != NO_ADDRESS)
			protobuf_number(location, LOCATION_ADDRESS, frames[0]->address);
	}
	for (uint32_t i = 0; i < count; i++) {
		protobuf_number(line, LINE_FUNCTION, function_id(encoder, frames[i]));
		protobuf_number(line, LINE_NUMBER, frames[i]->line);
		protobuf_nest(location, LOCATION_LINE, line);
	}
	protobuf_nest(encoder->message, PROFILE_LOCATION, location);
	return id;
}

static void add_locations(Encoder *encoder, GString *sample, const Stack *stack)
{
	g_autoptr(GString) ids = g_string_new(NULL);
	for (uint32_t first = 0, i = 0; i < stack->depth; i++) {
		if (stack->frames[i]->inlined && i + 1 < stack->depth &&
		    stack->frames[i + 1]->module == stack->frames[i]->module)
			continue;
		protobuf_varint(ids, location_id(encoder, stack->frames + first, i + 1 - first));
		first = i + 1;
	}
	protobuf_nest(sample, SAMPLE_LOCATIONS, ids);
}

static void add_label(Encoder *encoder, GString *sample, const char *key, const char *text)
{
	if (!text || !*text)
		return;
	g_autoptr(GString) label = g_string_new(NULL);
	protobuf_number(label, LABEL_KEY, string_id(encoder, key));
	protobuf_number(label, LABEL_TEXT, string_id(encoder, text));
	protobuf_nest(sample, SAMPLE_LABEL, label);
}

static void add_sample(Encoder *encoder, const SampleTotal *total, double period_ns)
{
	const Sample *row = total->sample;
	g_autoptr(GString) sample = g_string_new(NULL);
	add_locations(encoder, sample, row->stack);

	g_autoptr(GString) values = g_string_new(NULL);
	protobuf_varint(values, total->count);
	if (period_ns > 0)
		protobuf_varint(values, whole_nanoseconds((double)total->count * period_ns));
	protobuf_nest(sample, SAMPLE_VALUES, values);

	/* As text: pprof would scale a number, and most stores drop numeric labels. */
	g_autofree char *pid = g_strdup_printf("%d", row->thread->process->pid);
	g_autofree char *tid = g_strdup_printf("%d", row->thread->tid);
	add_label(encoder, sample, "pid", pid);
	add_label(encoder, sample, "tid", row->tasks ? NULL : tid);
	add_label(encoder, sample, "reason", row->reason);
	add_label(encoder, sample, "thread", row->thread->name);
	add_label(encoder, sample, "state", thread_state_names[row->state]);
	add_label(encoder, sample, "syscall", row->syscall);
	add_label(encoder, sample, "waiting_on", waiting_on(row));
	add_label(encoder, sample, "idle", row->idle ? "true" : NULL);
	if (row->stack->end != END_ROOT)
		add_label(encoder, sample, "incomplete", stack_end_names[row->stack->end]);
	protobuf_nest(encoder->message, PROFILE_SAMPLE, sample);
}

static void add_mapping(Encoder *encoder, const Module *module, bool has_lines)
{
	g_autoptr(GString) mapping = g_string_new(NULL);
	protobuf_number(mapping, MAPPING_ID, encoder->mapping_ids[module->id]);
	/* To pprof, a mapping of the whole address space means that addresses are the file's. */
	protobuf_number(mapping, MAPPING_LIMIT, UINT64_MAX);
	protobuf_number(mapping, MAPPING_FILE,
			string_id(encoder, module->path ? module->path : module->name));
	protobuf_number(mapping, MAPPING_BUILD_ID, string_id(encoder, module->build_id));
	protobuf_number(mapping, MAPPING_HAS_FUNCTIONS, true);
	for (int field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINES; field++)
		protobuf_number(mapping, field, has_lines);
	protobuf_nest(encoder->message, PROFILE_MAPPING, mapping);
}

static bool is_library(const Module *module)
{
	return !module->name || module->name[0] == '[' || strstr(module->name, ".so");
}

static void add_mappings(Encoder *encoder, const Profile *profile)
{
	g_autofree bool *has_lines = g_new0(bool, profile->modules->len);
	for_each (Frame, frame, profile->frames)
		if (frame->module && frame->line)
			has_lines[frame->module->id] = true;
	/* The first is taken for the program. Frames, unlike modules, keep their order when saved.
	 */
	uint32_t count = 0;
	for (int libraries = false; libraries <= true; libraries++)
		for_each (Frame, frame, profile->frames) {
			const Module *module = frame->module;
			if (!module || encoder->mapping_ids[module->id] ||
			    is_library(module) != libraries)
				continue;
			encoder->mapping_ids[module->id] = ++count;
			add_mapping(encoder, module, has_lines[module->id]);
		}
}

static void add_value_type(Encoder *encoder, int field, const char *type, const char *unit)
{
	g_autoptr(GString) value = g_string_new(NULL);
	protobuf_number(value, VALUE_TYPE, string_id(encoder, type));
	protobuf_number(value, VALUE_UNIT, string_id(encoder, unit));
	protobuf_nest(encoder->message, field, value);
}

static void add_comment(Encoder *encoder, const char *topic, const char *text)
{
	if (!text)
		return;
	g_autofree char *comment = g_strdup_printf("%s: %s", topic, text);
	protobuf_number(encoder->message, PROFILE_COMMENT, string_id(encoder, comment));
}

static void add_summary(Encoder *encoder, const Profile *profile, double period_ns)
{
	const Summary *summary = &profile->summary;
	add_value_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
	if (period_ns > 0)
		add_value_type(encoder, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
	add_value_type(encoder, PROFILE_PERIOD_TYPE, "wall", "nanoseconds");
	protobuf_number(encoder->message, PROFILE_PERIOD, whole_nanoseconds(period_ns));
	protobuf_number(encoder->message, PROFILE_DURATION,
			whole_nanoseconds(summary->wall_seconds * NS_PER_S));
	if (summary->start_time > 0)
		protobuf_number(encoder->message, PROFILE_TIME,
				whole_nanoseconds(summary->start_time * NS_PER_S));

	g_autofree char *command = run_title(profile);
	add_comment(encoder, "command", command);
	add_comment(encoder, "host", summary->host);
	for_each (const Warning, warning, profile->warnings->all)
		add_comment(encoder, "warning", warning->message);
}

static bool write_gzipped(const GString *bytes, FILE *out, GError **error)
{
	enum { WITH_GZIP_HEADER = 16, DEFAULT_MEMORY_LEVEL = 8 };
	if (bytes->len > INT32_MAX)
		return fail(error,
			    "the run is over pprof's 2 GB; narrow it with --thread or --focus");
	z_stream stream = { .next_in = (const Bytef *)bytes->str, .avail_in = bytes->len };
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
				  MAX_WBITS + WITH_GZIP_HEADER, DEFAULT_MEMORY_LEVEL,
				  Z_DEFAULT_STRATEGY);
	while (status == Z_OK) {
		Bytef chunk[1 << 14];
		stream.next_out = chunk;
		stream.avail_out = sizeof chunk;
		status = deflate(&stream, Z_FINISH);
		fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
	}
	deflateEnd(&stream);
	return status == Z_STREAM_END || fail(error, "cannot compress: %s", zError(status));
}

bool write_pprof(const Report *report, FILE *out, GError **error)
{
	const Profile *profile = as_viewed(report->profile, report->view);
	g_autoptr(GString) message = g_string_new(NULL);
	g_autoptr(GHashTable) strings = id_table_new();
	g_autoptr(GHashTable) functions = id_table_new();
	g_autoptr(GHashTable) locations = id_table_new();
	g_autofree uint32_t *mapping_ids = g_new0(uint32_t, profile->modules->len);
	Encoder encoder = { message, strings, functions, locations, mapping_ids };
	protobuf_bytes(message, PROFILE_STRING, "", 0); /* string 0 */

	double period_ns = shot_period_ns(profile);
	add_summary(&encoder, profile, period_ns);
	add_mappings(&encoder, profile);
	g_autoptr(Selection) selection = select_samples(profile, report->view);
	g_autoptr(GArray) totals = total_ranked_samples(selection);
	for (guint i = 0; i < totals->len; i++)
		add_sample(&encoder, &g_array_index(totals, SampleTotal, i), period_ns);
	return write_gzipped(message, out, error);
}
