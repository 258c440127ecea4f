/* Names a Ruby frame as Ruby 3.4 does, "block in Cart#total", and finds its file and line. */
#include <string.h>

#include "runtime/ruby/ruby_objects.h"

enum {
	LINES_COUNT = 16,
	LINES_RANK_TABLE = 24,
	SPECIAL_VARIABLES_METHOD = 8,
	DEFINITION_TYPE_MASK = 15,
	DEFINITION_IN_C = 1,
	/* A body begins with its type; that of an ensure clause is between these. */
	BODY_RESCUE = 4,
	BODY_EVAL = 6,
	MAX_NESTED_CLAUSES = 100,

	/* The rank table counts the instructions that begin an entry. It lists the counts for the
	 * first positions; then each block of positions has a count, a count for each word of its
	 * bitmap but the first, and the bitmap. */
	LISTED_POSITIONS = 54,
	LISTED_PER_WORD = 9,
	LISTED_BITS = 7,
	FIRST_BLOCK = 48,
	BLOCK_POSITIONS = 512,
	BLOCK_BYTES = 80,
	BLOCK_WORD_COUNTS = 8,
	WORD_COUNT_BITS = 9,
	BLOCK_BITMAP = 16,
};

static uint64_t field_of(uint64_t word, uint64_t index, unsigned bits)
{
	return word >> index * bits & ((1u << bits) - 1);
}

uint64_t ruby_line_rank(Memory *memory, uint64_t rank_table, uint64_t position)
{
	if (position < LISTED_POSITIONS)
		return field_of(peek(memory, rank_table + 8 * (position / LISTED_PER_WORD)),
				position % LISTED_PER_WORD, LISTED_BITS);
	position -= LISTED_POSITIONS;
	uint64_t block = rank_table + FIRST_BLOCK + BLOCK_BYTES * (position / BLOCK_POSITIONS);
	uint64_t word = position % BLOCK_POSITIONS / 64;
	uint64_t rank = peek32(memory, block);
	if (word)
		rank += field_of(peek(memory, block + BLOCK_WORD_COUNTS), word - 1,
				 WORD_COUNT_BITS);
	return rank + __builtin_popcountll(peek(memory, block + BLOCK_BITMAP + 8 * word)
					   << (63 - position % 64));
}

static bool read_line(const Ruby *ruby, uint64_t body, uint64_t next_instruction, uint32_t *line)
{
	Memory *memory = ruby->memory;
	uint64_t position = (next_instruction - peek(memory, body + BODY_INSTRUCTIONS)) / 8;
	if (position > peek32(memory, body + BODY_SIZE))
		return false;
	uint64_t lines = body + ruby->layout->body_lines;
	uint64_t count = peek32(memory, lines + LINES_COUNT);
	uint64_t rank = count <= 1 ? count
				   : ruby_line_rank(memory, peek(memory, lines + LINES_RANK_TABLE),
						    position - (position > 0));
	if (!count || rank > count)
		return false;
	if (rank)
		*line = peek32(memory,
			       peek(memory, lines) + (rank - 1) * ruby->layout->line_entry_size);
	return true;
}

/* A method that has used $~ or $_ keeps its entry behind them. */
static uint64_t method_entry(const Ruby *ruby, uint64_t object)
{
	if (ruby_is_internal(ruby, object, INTERNAL_SPECIAL_VARIABLES))
		object = peek(ruby->memory, object + SPECIAL_VARIABLES_METHOD);
	return ruby_is_internal(ruby, object, INTERNAL_METHOD) ? object : 0;
}

static void append_owner_of(const Ruby *ruby, uint64_t method, GString *text)
{
	ruby_append_owner(ruby, peek(ruby->memory, method + ruby->layout->method_owner), text);
}

static bool name_c_method(const Ruby *ruby, uint64_t method, FrameText *text)
{
	const RubyLayout *layout = ruby->layout;
	uint64_t definition = peek(ruby->memory, method + layout->method_definition);
	if ((peek8(ruby->memory, definition) & DEFINITION_TYPE_MASK) == DEFINITION_IN_C)
		text->native_function =
			peek(ruby->memory, definition + layout->definition_function);
	append_owner_of(ruby, method, text->function);
	return ruby_append_identifier(
		ruby, peek(ruby->memory, definition + layout->definition_name), text->function);
}

/* The path is a string, or a pair of the path as it was given and the real one. */
static bool read_path(const Ruby *ruby, uint64_t path, GString *file)
{
	if (ruby_append_string(ruby, path, file))
		return true;
	if (!ruby_append_string(ruby, ruby_element(ruby, path, 0), file))
		return false;
	g_autoptr(GString) real = g_string_new(NULL);
	if (file->str[0] != '/' && ruby_append_string(ruby, ruby_element(ruby, path, 1), real) &&
	    real->str[0] == '/')
		g_string_assign(file, real->str);
	return true;
}

static uint64_t body_with_label(const Ruby *ruby, uint64_t body)
{
	for (int i = 0; ruby->layout->body_parent && i < MAX_NESTED_CLAUSES; i++) {
		uint32_t type = peek32(ruby->memory, body);
		uint64_t parent = peek(ruby->memory, body + ruby->layout->body_parent);
		if (type < BODY_RESCUE || type > BODY_EVAL ||
		    !ruby_is_internal(ruby, parent, INTERNAL_CODE))
			break;
		body = peek(ruby->memory, parent + CODE_BODY);
	}
	return body;
}

static bool name_code(const Ruby *ruby, const FrameKey *key, uint64_t method, FrameText *text)
{
	const RubyLayout *layout = ruby->layout;
	Memory *memory = ruby->memory;
	uint64_t body = peek(memory, key->code + CODE_BODY);
	if (!ruby_is_internal(ruby, key->code, INTERNAL_CODE) ||
	    !read_line(ruby, body, key->position, &text->line) ||
	    !ruby_append_string(ruby,
				peek(memory, body_with_label(ruby, body) + layout->body_label),
				text->function) ||
	    !text->function->len ||
	    !read_path(ruby, peek(memory, body + layout->body_path), text->file))
		return false;
	if (method) {
		g_autoptr(GString) owner = g_string_new(NULL);
		append_owner_of(ruby, method, owner);
		const char *space = strrchr(text->function->str, ' ');
		g_string_insert(text->function, space ? space + 1 - text->function->str : 0,
				owner->str);
	}
	text->is_transient = g_str_has_prefix(text->file->str, "(eval");
	return true;
}

bool ruby_name(void *state, const FrameKey *key, FrameText *text)
{
	Ruby *ruby = state;
	if (!ruby->names_variable && ruby->searches_left > 0) {
		ruby->searches_left--;
		ruby_find_names(ruby);
	}
	uint64_t method = method_entry(ruby, key->detail);
	if (key->detail && !method)
		return false;
	return key->code ? name_code(ruby, key, method, text)
			 : method && name_c_method(ruby, method, text);
}
