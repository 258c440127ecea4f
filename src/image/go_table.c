#include "image/go_table.h"

#include <string.h>

#include "image/symbol_table.h"
#include "image/symbols.h"

#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u
#define ABSENT UINT32_MAX

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };
enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };
enum { MAX_INLINE_DEPTH = 256, MAX_NAME_BYTES = 1 << 16, MAX_VARINT_BYTES = 5 };

/* The words of the table's header, after its first eight bytes. */
enum { FUNCTION_COUNT, FILE_COUNT, TEXT, NAMES, UNITS, FILES, PC_VALUES, FUNCTIONS, HEADER_WORDS };

/* Words of runtime.moduledata. Its field gofunc has moved from release to release. */
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_FIRST_GOFUNC = 38, MODULE_WORDS = 48 };

typedef struct {
	Image *image;
	uint64_t address; /* 0 for an image that is not Go's */
	bool is_1_20;
	uint8_t quantum;
	uint64_t count, text, names, units, files, pc_values, functions;
	uint64_t module[MODULE_WORDS]; /* zeros if it was not found */
	uint64_t function_data; /* gofunc; 0 if unknown */
	bool sought_function_data;
} GoTable;

/* The start of runtime._func. */
typedef struct {
	uint32_t entry, name, arguments, defer_return;
	uint32_t sp_table, file_table, line_table, pcdata_count, unit;
} FunctionRecord;

typedef struct {
	FunctionRecord record;
	Range code;
	uint8_t flags, funcdata_count;
	uint64_t pcdata; /* the address of its offsets, which those of funcdata follow */
} Function;

static uint32_t read_u32(const GoTable *table, uint64_t address)
{
	uint64_t value;
	return image_read_number(table->image, address, 4, &value) ? value : ABSENT;
}

/* Strings are followed by other parts of the table, so reading past their end is harmless. */
static const char *read_string(const GoTable *table, uint64_t address)
{
	for (size_t size = 128; size <= MAX_NAME_BYTES; size *= 2) {
		const char *text = (const char *)image_bytes(table->image, address, size);
		if (!text || memchr(text, '\0', size))
			return text && *text ? text : NULL;
	}
	return NULL;
}

static bool read_header(GoTable *table, uint64_t address)
{
	size_t word = image_word_size(table->image);
	uint32_t magic = read_u32(table, address);
	const uint8_t *bytes = image_bytes(table->image, address, 8 + HEADER_WORDS * word);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || !bytes || bytes[4] || bytes[5] ||
	    !bytes[6] || bytes[7] != word)
		return false;
	uint64_t header[HEADER_WORDS] = { 0 };
	for (size_t i = 0; i < HEADER_WORDS; i++) {
		memcpy(&header[i], bytes + 8 + i * word, word);
		if (i > NAMES && header[i] < header[i - 1])
			return false;
	}
	uint64_t count = header[FUNCTION_COUNT], functions = address + header[FUNCTIONS];
	if (!count || count > UINT32_MAX || !image_bytes(table->image, functions, 8 * count + 4))
		return false;
	*table = (GoTable){ table->image,
			    address,
			    .is_1_20 = magic == MAGIC_1_20,
			    .quantum = bytes[6],
			    .count = count,
			    .text = header[TEXT],
			    .names = address + header[NAMES],
			    .units = address + header[UNITS],
			    .files = address + header[FILES],
			    .pc_values = address + header[PC_VALUES],
			    .functions = functions };
	return true;
}

static bool find_header(GoTable *table)
{
	Image *image = table->image;
	Range section;
	if (image_section(image, ".gopclntab", &section) ||
	    image_section(image, ".data.rel.ro.gopclntab", &section))
		return read_header(table, section.address);
	/* The system's linker merges it with its neighbours in position-independent code. */
	if (!image_section(image, ".go.buildinfo", &section) ||
	    !image_section(image, ".data.rel.ro", &section) ||
	    !image_bytes(image, section.address, section.size))
		return false;
	for (uint64_t at = 0; at < section.size; at += 8)
		if (read_u32(table, section.address + at) >= MAGIC_1_18 &&
		    read_header(table, section.address + at))
			return true;
	return false;
}

/* Pointers in data are zero in the file where the linker left them to relocations (lld). */
static uint8_t *relocated_copy(Image *image, Range section)
{
	const uint8_t *bytes = image_bytes(image, section.address, section.size);
	if (!bytes)
		return NULL;
	uint8_t *copy = g_memdup2(bytes, section.size);
	size_t word = image_word_size(image);
	g_autoptr(GArray) relocations = image_relocations(image);
	for (guint i = 0; i < relocations->len; i++) {
		const Relocation *relocation = &g_array_index(relocations, Relocation, i);
		uint64_t offset = relocation->address - section.address;
		if (!relocation->symbol && offset < section.size && word <= section.size - offset)
			memcpy(copy + offset, &relocation->addend, word);
	}
	return copy;
}

/* It starts with the addresses of the table and of the table's names. */
static void find_module_data(GoTable *table)
{
	Range section;
	if (!image_section(table->image, ".go.module", &section) &&
	    !image_section(table->image, ".noptrdata", &section))
		return;
	size_t word = image_word_size(table->image);
	g_autofree uint8_t *data = relocated_copy(table->image, section);
	for (uint64_t at = 0; data && at + MODULE_WORDS * word <= section.size; at += word) {
		if (memcmp(data + at, &table->address, word) != 0 ||
		    memcmp(data + at + MODULE_NAMES * word, &table->names, word) != 0)
			continue;
		for (size_t i = 0; i < MODULE_WORDS; i++)
			memcpy(&table->module[i], data + at + i * word, word);
		return;
	}
}

static GoTable *table_of(Image *image)
{
	static const char key;
	GoTable *table = image_attachment(image, &key);
	if (!table) {
		table = g_new0(GoTable, 1);
		table->image = image;
		image_attach(image, &key, table, g_free);
		if (find_header(table))
			find_module_data(table);
		/* Since Go 1.26 the header leaves it out. */
		if (table->module[MODULE_TEXT])
			table->text = table->module[MODULE_TEXT];
	}
	return table->address && table->text ? table : NULL;
}

bool image_is_go(Image *image)
{
	return table_of(image);
}

static uint64_t function_start(const GoTable *table, uint64_t index)
{
	return table->text + read_u32(table, table->functions + 8 * index);
}

static bool read_function(const GoTable *table, uint64_t index, Function *function)
{
	uint64_t address = table->functions + read_u32(table, table->functions + 8 * index + 4);
	size_t size = sizeof function->record + (table->is_1_20 ? 8 : 4);
	const uint8_t *bytes = image_bytes(table->image, address, size);
	if (!bytes)
		return false;
	uint64_t start = function_start(table, index), end = function_start(table, index + 1);
	*function = (Function){ .code = { start, end - start },
				.flags = bytes[size - 3],
				.funcdata_count = bytes[size - 1],
				.pcdata = address + size };
	memcpy(&function->record, bytes, sizeof function->record);
	return start < end && function->record.sp_table;
}

static bool find_function(const GoTable *table, uint64_t address, Function *function)
{
	uint64_t low = 0, high = table->count;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (function_start(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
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
static uint32_t value_at(const GoTable *table, const Function *function, uint32_t offset,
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

bool image_go_frame_at(Image *image, uint64_t address, GoFrame *frame)
{
	const GoTable *table = table_of(image);
	Function function;
	if (!table || !find_function(table, address, &function))
		return false;
	*frame = (GoFrame){
		.name = read_string(table, table->names + function.record.name),
		.code = function.code,
		.frame_size = value_at(table, &function, function.record.sp_table, address),
		.is_top = function.flags & FLAG_TOP_FRAME,
		.writes_sp = function.flags & FLAG_WRITES_SP,
	};
	return frame->name && frame->frame_size <= INT32_MAX;
}

static uint32_t inline_tree_offset(const GoTable *table, const Function *function)
{
	if (function->record.pcdata_count <= PCDATA_INLINE_INDEX ||
	    function->funcdata_count <= FUNCDATA_INLINE_TREE)
		return ABSENT;
	uint64_t index = (uint64_t)function->record.pcdata_count + FUNCDATA_INLINE_TREE;
	return read_u32(table, function->pcdata + 4 * index);
}

/* Reads a runtime.inlinedCall: the function that was inlined, and a pc on the line of its call. */
static const char *read_inlined_call(const GoTable *table, const Function *function, uint64_t tree,
				     uint32_t index, uint64_t *caller)
{
	uint64_t fields =
		tree + (table->is_1_20 ? 16 * (uint64_t)index + 4 : 20 * (uint64_t)index + 12);
	uint64_t name = table->names + read_u32(table, fields), before;
	*caller = function->code.address + read_u32(table, fields + 4);
	bool starts_name = name > table->names && name < table->units &&
			   image_read_number(table->image, name - 1, 1, &before) && !before;
	return starts_name && range_contains(function->code, *caller) ? read_string(table, name)
								      : NULL;
}

static bool leads_to_inline_trees(const GoTable *table, uint64_t function_data)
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
		if (!read_inlined_call(table, &function, function_data + offset, 0, &caller))
			return false;
		seen++;
	}
	return true;
}

static uint64_t function_data_of(GoTable *table)
{
	for (int i = MODULE_FIRST_GOFUNC; i < MODULE_WORDS && !table->sought_function_data; i++)
		if (table->module[i] && leads_to_inline_trees(table, table->module[i])) {
			table->function_data = table->module[i];
			break;
		}
	table->sought_function_data = true;
	return table->function_data;
}

static void add_call(GArray *calls, const GoTable *table, const Function *function,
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
static uint64_t add_inlined_calls(GArray *calls, GoTable *table, const Function *function,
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

GArray *image_go_calls_at(Image *image, uint64_t address)
{
	GoTable *table = table_of(image);
	GoFrame frame;
	Function function;
	if (!image_go_frame_at(image, address, &frame) || !find_function(table, address, &function))
		return NULL;
	GArray *calls = g_array_new(FALSE, FALSE, sizeof(GoCall));
	address = add_inlined_calls(calls, table, &function, address);
	add_call(calls, table, &function, frame.name, address);
	return calls;
}

GArray *image_go_symbols(Image *image)
{
	GArray *symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
	const GoTable *table = table_of(image);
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
