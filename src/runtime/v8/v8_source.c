/* The name, the file and the line of a JavaScript function. */
#include "runtime/v8/v8.h"

#include <string.h>

enum { SHARED_DATA = 8, INTERPRETER_BYTECODES = 8, DEBUG_INFO_SCRIPT = 24 };
enum { SCRIPT_FIRST_LINE = 24, SCRIPT_ID = 64 };
/* A scope lists its variables' names, unless they are this many, and then has its own names. */
enum { MOST_LISTED_LOCALS = 75, NAME_WORDS = 5 };
enum { MOST_SOURCE_UNITS = 64 << 20, MOST_KNOWN_LINES = 8 << 20, MOST_KNOWN_SCRIPTS = 20000 };
enum { MOST_READINGS = 8 };

SourcePlace source_place(uint64_t raw)
{
	bool is_in_builtin = raw & 1;
	return (SourcePlace){ is_in_builtin ? NO_POSITION : (int32_t)(raw >> 1 & 0x3fffffff) - 1,
			      (int32_t)(raw >> 31 & 0xffff) - 1 };
}

static uint64_t unfold_sign(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

/* Each entry is a step in the code, with flags in its low bits, and a step in the source. */
SourcePlace place_in_table(const V8 *v8, uint64_t table, int64_t code_offset)
{
	SourcePlace place = { NO_POSITION, NOT_INLINED };
	uint64_t offset = -1, raw = 0;
	for (Range bytes = v8_bytes(v8, table); bytes.size;) {
		offset += v8_take_number(v8, &bytes) >> (1 + v8->version->has_two_position_flags);
		raw += unfold_sign(v8_take_number(v8, &bytes));
		if ((int64_t)offset > code_offset)
			break;
		place = source_place(raw);
	}
	return place;
}

uint64_t bytecodes_of(const V8 *v8, uint64_t shared)
{
	uint64_t data = v8_as(v8, v8_word(v8, shared, SHARED_DATA), 0);
	int32_t type = v8_type(v8, data);
	if (type == v8->is.type_code || type == v8->is.type_instructions)
		data = v8_word(v8, data, v8->version->code_details);
	if (v8_type(v8, data) == v8->is.type_interpreter_data)
		data = v8_word(v8, data, INTERPRETER_BYTECODES);
	return v8_as(v8, data, v8->is.type_bytecodes);
}

uint64_t script_of(const V8 *v8, uint64_t shared)
{
	uint64_t script = v8_word(v8, shared, v8->is.shared_script);
	if (v8_type(v8, script) == v8->is.type_debug_info)
		script = v8_word(v8, script, DEBUG_INFO_SCRIPT);
	return v8_as(v8, script, v8->is.type_script);
}

/* V8 may not have made the table, which is then `undefined`. */
int32_t position_of_bytecode(const V8 *v8, uint64_t bytecodes, int64_t offset)
{
	uint64_t table = v8_word(v8, bytecodes, v8->version->bytecodes_positions);
	int32_t type = v8_type(v8, table);
	bool is_table = type == v8->is.type_bytes || type == v8->is.type_trusted_bytes;
	return is_table && offset >= -1 ? place_in_table(v8, table, offset).offset : NO_POSITION;
}

void forget_scripts(V8 *v8)
{
	for_each (ScriptLines, lines, v8->scripts->rows)
		g_clear_pointer(&lines->ends, g_array_unref);
	keyed_rows_free(v8->scripts);
	v8->scripts = keyed_rows_new(sizeof(ScriptLines));
	v8->known_lines = 0;
}

static uint64_t source_of(const V8 *v8, uint64_t script)
{
	return v8_as(v8, v8_word(v8, script, v8->is.script_source), 0);
}

static GArray *read_source_afresh(const V8 *v8, uint64_t script)
{
	g_autoptr(Memory) look = memory_new_look(v8->memory);
	V8 now = *v8;
	now.memory = look;
	return v8_string_units(&now, source_of(&now, script), MOST_SOURCE_UNITS);
}

/* The collector may move a young source, and reuse its place, while we read it. */
static GArray *read_steady_source(const V8 *v8, uint64_t script, int64_t length)
{
	g_autoptr(GArray) text = read_source_afresh(v8, script);
	g_autoptr(GArray) again = text ? read_source_afresh(v8, script) : NULL;
	bool is_steady = again && text->len == length && again->len == length && length &&
			 !memcmp(text->data, again->data, length * sizeof(uint16_t));
	return is_steady ? g_steal_pointer(&text) : NULL;
}

static GArray *find_line_ends(const GArray *text)
{
	enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
	GArray *ends = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	const uint16_t *units = (uint16_t *)text->data;
	for (uint32_t i = 0; i <= text->len; i++)
		if (i == text->len || units[i] == '\n' || units[i] == LINE_SEPARATOR ||
		    units[i] == PARAGRAPH_SEPARATOR ||
		    (units[i] == '\r' && (i + 1 == text->len || units[i + 1] != '\n')))
			g_array_append_val(ends, i);
	return ends;
}

/* Scripts move, and each worker thread numbers its own. NULL if the source cannot be read. */
static const GArray *line_ends_of(V8 *v8, uint64_t script, const char *file)
{
	if (v8->known_lines > MOST_KNOWN_LINES || v8->scripts->rows->len > MOST_KNOWN_SCRIPTS)
		forget_scripts(v8);
	int64_t length = v8_string_length(v8, source_of(v8, script));
	ScriptLines *lines = keyed_row(
		v8->scripts, KEY(v8_word(v8, script, SCRIPT_ID), length, g_str_hash(file)));
	if (lines->ends || lines->readings == MOST_READINGS)
		return lines->ends;
	lines->readings++;
	g_autoptr(GArray) text = read_steady_source(v8, script, length);
	lines->ends = text ? find_line_ends(text) : NULL;
	v8->known_lines += text ? lines->ends->len : 0;
	return lines->ends;
}

static uint32_t line_at(V8 *v8, uint64_t script, const char *file, uint32_t position)
{
	int64_t first_line = INT64_C(1) + small_integer(v8_word(v8, script, SCRIPT_FIRST_LINE));
	const GArray *ends = line_ends_of(v8, script, file);
	if (!ends)
		return 0;
	uint32_t before = count_leading(i, ends->len, g_array_index(ends, uint32_t, i) < position);
	return before < ends->len ? MAX(first_line + before, 0) : 0;
}

/* Its own name, or else the one that V8 has inferred from what it was assigned to. */
static void append_name_in_scope(const V8 *v8, uint64_t scope, GString *name)
{
	uint64_t locals = (uint32_t)small_integer(
		v8_word(v8, scope, WORD_BYTES * (UINT64_C(1) + v8->is.scope_locals)));
	uint64_t first = UINT64_C(1) + v8->is.scope_first_local + locals +
			 (locals < MOST_LISTED_LOCALS ? locals : 1);
	for (uint64_t i = first; i < first + NAME_WORDS && !name->len; i++) {
		uint64_t word = v8_word(v8, scope, WORD_BYTES * i);
		if (is_object(word) && !v8_append_string(v8, word, name))
			return;
	}
}

bool name_function(V8 *v8, uint64_t shared, int32_t position, bool is_inlined, EngineNames *names)
{
	if (v8_type(v8, shared) != v8->is.type_shared)
		return false;
	g_autoptr(GString) name = g_string_new(NULL);
	g_autoptr(GString) file = g_string_new(NULL);
	uint64_t name_or_scope = v8_as(v8, v8_word(v8, shared, v8->is.shared_name), 0);
	if (v8_type(v8, name_or_scope) == v8->is.type_scope)
		append_name_in_scope(v8, name_or_scope, name);
	else
		v8_append_string(v8, name_or_scope, name);

	uint64_t script = script_of(v8, shared);
	if (script &&
	    !(v8_append_string(v8, v8_word(v8, script, v8->is.script_name), file) && file->len))
		g_string_assign(file, "<eval>");
	g_autofree char *path = g_str_has_prefix(file->str, "file://")
					? g_filename_from_uri(file->str, NULL, NULL)
					: NULL;
	uint32_t line = script && position >= 0 ? line_at(v8, script, file->str, position) : 0;
	names->add(names->context,
		   &(EngineFrame){ name->len ? name->str : "(anonymous)", NULL,
				   script ? path ?: file->str : NULL, line, is_inlined });
	return true;
}
