#include "image/go_table.h"

#include <string.h>

#include "image/go_layout.h"
#include "image/symbols.h"

#define ABSENT UINT32_MAX

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };
enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };
enum { MAX_INLINE_DEPTH = 256, MAX_NAME_BYTES = 1 << 16, MAX_VARINT_BYTES = 5 };

/* The start of runtime._func. */
typedef struct {
	uint32_t entry, name, arguments, defer_return;
	uint32_t sp_table, file_table, line_table, pcdata_count, unit;
} FunctionRecord;

typedef struct {
	FunctionRecord record;
	Range code;
	uint8_t kind, flags, funcdata_count;
	uint64_t pcdata; /* the address of its offsets, which those of funcdata follow */
} Function;

static uint32_t read_u32(const GoLayout *table, uint64_t address)
{
	uint64_t value;
	return image_read_number(table->image, address, 4, &value) ? value : ABSENT;
}

/* Strings are followed by other parts of the table, so reading past their end is harmless. */
static const char *read_string(const GoLayout *table, uint64_t address)
{
	for (size_t size = 128; size <= MAX_NAME_BYTES; size *= 2) {
		const char *text = (const char *)image_bytes(table->image, address, size);
		if (!text || memchr(text, '\0', size))
			return text && *text ? text : NULL;
	}
	return NULL;
}

bool image_is_go(Image *image)
{
	return image_go_layout(image);
}

static uint64_t function_start(const GoLayout *table, uint64_t index)
{
	return table->text + read_u32(table, table->functions + 8 * index);
}

static bool read_function(const GoLayout *table, uint64_t index, Function *function)
{
	uint64_t address = table->functions + read_u32(table, table->functions + 8 * index + 4);
	size_t size = sizeof function->record + (table->is_1_20 ? 8 : 4);
	const uint8_t *bytes = image_bytes(table->image, address, size);
	if (!bytes)
		return false;
	uint64_t start = function_start(table, index), end = function_start(table, index + 1);
	*function = (Function){ .code = { start, end - start },
				.kind = bytes[size - 4],
				.flags = bytes[size - 3],
				.funcdata_count = bytes[size - 1],
				.pcdata = address + size };
	memcpy(&function->record, bytes, sizeof function->record);
	return start < end && function->record.sp_table;
}

static bool find_function(const GoLayout *table, uint64_t address, Function *function)
{
	size_t low = count_leading(i, table->count, function_start(table, i) <= address);
	return low && read_function(table, low - 1, function) &&
	       range_contains(function->code, address);
}

static bool read_varint(const uint8_t **at, uint32_t *value)
{
	*value = 0;
	for (int i = 0; i < MAX_VARINT_BYTES; i++) {
		uint8_t byte = *(*at)++;
		*value |= (uint32_t)(byte & 0x7f) << 7 * i;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

/* A table of values by pc is a list of pairs: how the value changes, and for how many bytes. */
static uint32_t value_at(const GoLayout *table, const Function *function, uint32_t offset,
			 uint64_t address)
{
	if (!offset || offset == ABSENT)
		return ABSENT;
	uint64_t next = table->pc_values + offset, pc = function->code.address;
	uint32_t value = ABSENT, change, length;
	for (const uint8_t *pair; (pair = image_bytes(table->image, next, 2 * MAX_VARINT_BYTES));) {
		const uint8_t *at = pair;
		if (!read_varint(&at, &change) || (!change && pc != function->code.address) ||
		    !read_varint(&at, &length) || !length)
			break;
		next += at - pair;
		value += -(change & 1) ^ (change >> 1);
		pc += (uint64_t)length * table->quantum;
		if (address < pc)
			return value;
	}
	return ABSENT;
}

static uint32_t inline_tree_offset(const GoLayout *table, const Function *function)
{
	if (function->record.pcdata_count <= PCDATA_INLINE_INDEX ||
	    function->funcdata_count <= FUNCDATA_INLINE_TREE)
		return ABSENT;
	uint64_t index = (uint64_t)function->record.pcdata_count + FUNCDATA_INLINE_TREE;
	return read_u32(table, function->pcdata + 4 * index);
}

/* Reads a runtime.inlinedCall: the function that was inlined, and a pc on the line of its call. */
static const char *read_inlined_call(const GoLayout *table, const Function *function, uint64_t tree,
				     uint32_t index, uint64_t *caller)
{
	uint64_t fields =
		tree + (table->is_1_20 ? 16 * (uint64_t)index + 4 : 20 * (uint64_t)index + 12);
	uint64_t name = table->names + read_u32(table, fields), before;
	*caller = function->code.address + read_u32(table, fields + 4);
	bool starts_name = name == table->names ||
			   (name < table->units &&
			    image_read_number(table->image, name - 1, 1, &before) && !before);
	return starts_name && range_contains(function->code, *caller) ? read_string(table, name)
								      : NULL;
}

static bool leads_to_inline_trees(const GoLayout *table, uint64_t function_data)
{
	enum { ENOUGH_EVIDENCE = 32 };
	int seen = 0;
	for (uint64_t i = 0; i < table->count && seen < ENOUGH_EVIDENCE; i++) {
		Function function;
		uint64_t caller;
		if (!read_function(table, i, &function))
			continue;
		uint32_t offset = inline_tree_offset(table, &function);
		if (offset == ABSENT)
			continue;
		const char *name =
			read_inlined_call(table, &function, function_data + offset, 0, &caller);
		if (!name)
			return false;
		/* Zeros would stand for the first name. */
		seen += name != read_string(table, table->names);
	}
	return seen;
}

static uint64_t function_data_of(GoLayout *table)
{
	for (int i = MODULE_FIRST_GOFUNC; i < MODULE_WORDS && !table->sought_function_data; i++)
		if (table->module[i] && leads_to_inline_trees(table, table->module[i])) {
			table->function_data = table->module[i];
			break;
		}
	table->sought_function_data = true;
	return table->function_data;
}

static void add_call(GArray *calls, const GoLayout *table, const Function *function,
		     const char *name, uint64_t address)
{
	GoCall call = { name };
	uint32_t file = value_at(table, function, function->record.file_table, address);
	uint32_t line = value_at(table, function, function->record.line_table, address);
	if (file != ABSENT)
		file = read_u32(table, table->units + 4 * ((uint64_t)function->record.unit + file));
	if (file != ABSENT && line <= INT32_MAX &&
	    (call.file = read_string(table, table->files + file)))
		call.line = line;
	g_array_append_val(calls, call);
}

/* Returns a pc on the line of the outermost inlined call. */
static uint64_t add_inlined_calls(GArray *calls, GoLayout *table, const Function *function,
				  uint64_t address)
{
	uint32_t tree = inline_tree_offset(table, function);
	if (tree == ABSENT || !function_data_of(table))
		return address;
	uint32_t indexes = read_u32(table, function->pcdata + 4 * PCDATA_INLINE_INDEX);
	uint32_t index, inner = ABSENT;
	/* A call comes after its caller in the tree, so this cannot go round. */
	while (calls->len < MAX_INLINE_DEPTH &&
	       (index = value_at(table, function, indexes, address)) < inner) {
		uint64_t caller;
		const char *name = read_inlined_call(table, function, table->function_data + tree,
						     index, &caller);
		if (!name)
			break;
		add_call(calls, table, function, name, address);
		address = caller;
		inner = index;
	}
	return address;
}

static bool find_named(const GoLayout *table, const char *name, Function *function)
{
	for (uint64_t i = 0; table && i < table->count; i++)
		if (read_function(table, i, function) &&
		    !g_strcmp0(read_string(table, table->names + function->record.name), name))
			return true;
	return false;
}

Range image_go_function_named(Image *image, const char *name)
{
	Function function;
	return find_named(image_go_layout(image), name, &function) ? function.code : (Range){ 0 };
}

/* The number of that kind changes with each release, but this function has always been one. */
static bool is_wrapper(GoLayout *table, const Function *function)
{
	Function known;
	if (function->kind && !table->sought_wrapper_kind) {
		table->wrapper_kind =
			find_named(table, "runtime.deferreturn", &known) ? known.kind : 0;
		table->sought_wrapper_kind = true;
	}
	return function->kind && function->kind == table->wrapper_kind;
}

static bool has_inlined_call(const GoLayout *table, const Function *function, uint64_t address)
{
	return inline_tree_offset(table, function) != ABSENT &&
	       value_at(table, function,
			read_u32(table, function->pcdata + 4 * PCDATA_INLINE_INDEX),
			address) != ABSENT;
}

bool image_go_frame_at(Image *image, uint64_t address, GoFrame *frame)
{
	static const char *const injected[] = { "runtime.asyncPreempt", "runtime.sigpanic",
						"runtime.sigpanic0", NULL };
	GoLayout *table = image_go_layout(image);
	Function function;
	if (!table || !find_function(table, address, &function))
		return false;
	*frame = (GoFrame){
		.name = read_string(table, table->names + function.record.name),
		.code = function.code,
		.frame_size = value_at(table, &function, function.record.sp_table, address),
		.is_top = function.flags & FLAG_TOP_FRAME,
		.writes_sp = function.flags & FLAG_WRITES_SP,
		.is_wrapper = is_wrapper(table, &function) &&
			      !has_inlined_call(table, &function, address),
	};
	frame->is_injected = frame->name && g_strv_contains(injected, frame->name);
	return frame->name && frame->frame_size <= INT32_MAX;
}

GArray *image_go_calls_at(Image *image, uint64_t address)
{
	GoLayout *table = image_go_layout(image);
	GoFrame frame;
	Function function;
	if (!image_go_frame_at(image, address, &frame) || !find_function(table, address, &function))
		return NULL;
	GArray *calls = g_array_new(FALSE, FALSE, sizeof(GoCall));
	address = add_inlined_calls(calls, table, &function, address);
	if (!calls->len || !is_wrapper(table, &function))
		add_call(calls, table, &function, frame.name, address);
	return calls;
}

GArray *image_go_symbols(Image *image)
{
	GArray *symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
	const GoLayout *table = image_go_layout(image);
	for (uint64_t i = 0; table && i < table->count; i++) {
		Function function;
		if (!read_function(table, i, &function))
			continue;
		Symbol symbol = { read_string(table, table->names + function.record.name),
				  function.code.address, function.code.size, .is_function = true };
		if (symbol.name)
			g_array_append_val(symbols, symbol);
	}
	return symbols;
}
