/* Reads the name, the file and the line from a CPython code object. */
#include "runtime/python/python_layout.h"

enum {
	UNIT_BYTES = 2, /* of bytecode */
	NO_LINE_STEP = -128,
	/* An entry of the table of 3.11 and later begins with a byte that says its form. */
	ENTRY_START = 0x80,
	FORM_SAME_LINE = 10,
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
	/* Bytes of a file name that are not UTF-8 are kept as these code points. */
	ESCAPED_BYTES = 0xdc00,
};

/* Pairs of steps: in bytes, then in lines. In 3.9 a line begins where its pair ends. */
static uint32_t line_from_pairs(Memory *memory, uint32_t minor, Range table, uint32_t line,
				uint64_t offset)
{
	uint64_t end = 0;
	for (uint64_t i = 0; i + 1 < table.size && !memory_is_exhausted(memory); i += 2) {
		end += peek8(memory, table.address + i);
		int8_t step = (int8_t)peek8(memory, table.address + i + 1);
		if (minor == 9 && end > offset)
			return line;
		bool has_line = minor == 9 || step != NO_LINE_STEP;
		line += has_line ? (uint32_t)step : 0;
		if (end > offset)
			return has_line ? line : 0;
	}
	return minor == 9 ? line : 0;
}

static uint32_t signed_varint(Memory *memory, uint64_t address)
{
	uint32_t value = 0;
	for (unsigned shift = 0; shift < 32; shift += 6) {
		uint8_t byte = peek8(memory, address++);
		value |= (uint32_t)(byte & 63) << shift;
		if (!(byte & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static uint32_t line_from_entries(Memory *memory, Range table, uint32_t line, uint64_t offset)
{
	uint64_t end = 0;
	for (uint64_t i = 0; i < table.size && !memory_is_exhausted(memory); i++) {
		uint8_t byte = peek8(memory, table.address + i);
		if (!(byte & ENTRY_START))
			continue;
		unsigned form = byte >> 3 & 15;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_varint(memory, table.address + i + 1);
		else if (form >= FORM_SAME_LINE && form != FORM_NO_LINE)
			line += form - FORM_SAME_LINE;
		end += ((byte & 7) + 1) * UNIT_BYTES;
		if (end > offset)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

uint32_t python_line_at(Memory *memory, uint32_t minor, Range table, uint32_t first_line,
			uint64_t offset)
{
	return minor <= 10 ? line_from_pairs(memory, minor, table, first_line, offset)
			   : line_from_entries(memory, table, first_line, offset);
}

static bool has_type(const Python *python, uint64_t object, uint64_t type)
{
	return peek(python->memory, object + python->layout->object_type) == type;
}

bool python_append_string(const Python *python, uint64_t string, GString *text)
{
	return has_type(python, string, python->string_type) &&
	       peek(python->memory, string + python->layout->string_length) <= MAX_TEXT_BYTES &&
	       python_append_start(python, string, MAX_TEXT_BYTES, text);
}

bool python_append_start(const Python *python, uint64_t string, uint64_t most, GString *text)
{
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint32_t state = peek_bits(memory, string, layout->string_kind_bit, 5);
	uint32_t width = state & 7;
	bool is_compact = state & 8, is_ascii = state & 16;
	uint64_t length = peek(memory, string + layout->string_length);
	length = MIN(length, most);
	uint64_t data = !is_compact ? peek(memory, string + layout->string_wide_data)
			: is_ascii  ? string + layout->string_ascii_data
				    : string + layout->string_wide_data;
	if (is_ascii)
		return memory_append_text(memory, data, length, text);
	if (width != 1 && width != 2 && width != 4)
		return false;

	for (uint64_t i = 0; i < length; i++) {
		gunichar character = 0;
		memory_read(memory, data + i * width, &character, width);
		if ((character & ~0xffu) == ESCAPED_BYTES)
			g_string_append_c(text, (char)character);
		else if (g_unichar_validate(character))
			g_string_append_unichar(text, character);
		else
			return false;
	}
	return true;
}

int64_t python_offset_of(const Python *python, const FrameKey *key)
{
	const PythonLayout *layout = python->layout;
	if (layout->minor <= 10)
		return (int64_t)(int32_t)key->position * (layout->minor == 10 ? UNIT_BYTES : 1);
	uint64_t start = key->code + layout->code_instructions;
	if (key->detail) {
		uint64_t copies = peek(python->memory, key->code + layout->code_copies);
		start = peek(python->memory, copies + layout->copies_entries + 8 * key->detail);
	}
	return (int64_t)(key->position - start);
}

bool python_name(void *state, const FrameKey *key, FrameText *text)
{
	const Python *python = state;
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint64_t code = key->code;
	if (!has_type(python, code, python->code_type))
		return false;

	int64_t offset = python_offset_of(python, key);
	if (layout->minor >= 11) {
		uint32_t units = peek32(memory, code + layout->object_size);
		if (offset < -UNIT_BYTES || offset > (int64_t)units * UNIT_BYTES)
			return false;
		/* Python hides frames that are being set up, and its own trampolines, this way. */
		if (offset <
		    (int64_t)peek32(memory, code + layout->code_first_traceable) * UNIT_BYTES)
			return true;
	}

	uint64_t lines = peek(memory, code + layout->code_lines);
	if (!has_type(python, lines, python->bytes_type) ||
	    !python_append_string(python, peek(memory, code + layout->code_name), text->function) ||
	    !python_append_string(python, peek(memory, code + layout->code_file), text->file))
		return false;
	Range table = { lines + layout->bytes_data, peek(memory, lines + layout->object_size) };
	uint32_t first_line = peek32(memory, code + layout->code_first_line);
	text->line = offset < 0 ? first_line
				: python_line_at(memory, layout->minor, table, first_line, offset);
	text->is_transient =
		text->file->str[0] == '<' && !g_str_has_prefix(text->file->str, "<frozen");
	return true;
}
