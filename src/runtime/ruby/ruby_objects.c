#include "runtime/ruby/ruby_objects.h"

/* The same from 3.1 to 4.0. */
enum {
	TYPE_MASK = 0x1f,
	TYPE_CLASS = 2,
	TYPE_MODULE = 3,
	TYPE_STRING = 5,
	TYPE_ARRAY = 7,
	TYPE_INTERNAL = 0x1a,
	INTERNAL_KIND_SHIFT = 12,

	STRING_ON_HEAP = 1 << 13,
	STRING_LENGTH = 16,
	STRING_POINTER = 24,
	ARRAY_EMBEDDED = 1 << 13,
	ARRAY_EMBEDDED_LENGTH_SHIFT = 15,
	ARRAY_LENGTH = 16, /* or the embedded elements */
	ARRAY_POINTER = 32,

	/* An operator is its own serial number. Other identifiers have flags below theirs. */
	MAX_OPERATOR_ID = 1023,
	ID_FLAG_BITS = 4,
	IDS_PER_CHUNK = 512,
	/* The table follows the count of identifiers and one other pointer. */
	NAMES_AFTER_COUNT = 16,
	MIN_ID_COUNT = 150,
	MAX_ID_COUNT = 1 << 28,
	MAX_SEARCHED_BYTES = 4 << 20,
};

/* Ruby 3.1 keeps a short string's length in its flags, and a class's variables in an st_table. */
enum {
	STRING_EMBEDDED_LENGTH_SHIFT = 14,
	STRING_EMBEDDED_LENGTH_MASK = 31,
	TABLE_END = 40,
	TABLE_ENTRIES = 48,
	ENTRY_BYTES = 24,
	ENTRY_KEY = 8,
	ENTRY_VALUE = 16,
	MAX_CLASS_VARIABLES = 256,
};

static uint32_t type_of(const Ruby *ruby, uint64_t object)
{
	return object % 8 ? 0 : peek32(ruby->memory, object) & TYPE_MASK;
}

bool ruby_is_internal(const Ruby *ruby, uint64_t object, RubyInternal kind)
{
	return type_of(ruby, object) == TYPE_INTERNAL &&
	       (peek32(ruby->memory, object) >> INTERNAL_KIND_SHIFT & 15) == kind;
}

uint64_t ruby_element(const Ruby *ruby, uint64_t array, uint64_t index)
{
	Memory *memory = ruby->memory;
	if (type_of(ruby, array) != TYPE_ARRAY)
		return 0;
	uint32_t flags = peek32(memory, array);
	bool embedded = flags & ARRAY_EMBEDDED;
	uint64_t length =
		embedded ? flags >> ARRAY_EMBEDDED_LENGTH_SHIFT & ruby->layout->array_length_mask
			 : peek(memory, array + ARRAY_LENGTH);
	uint64_t elements = embedded ? array + ARRAY_LENGTH : peek(memory, array + ARRAY_POINTER);
	return index < length ? peek(memory, elements + 8 * index) : 0;
}

bool ruby_append_string(const Ruby *ruby, uint64_t string, GString *text)
{
	Memory *memory = ruby->memory;
	if (type_of(ruby, string) != TYPE_STRING)
		return false;
	uint32_t flags = peek32(memory, string);
	uint64_t length = peek(memory, string + STRING_LENGTH);
	if (flags & STRING_ON_HEAP)
		return memory_append_text(memory, peek(memory, string + STRING_POINTER), length,
					  text);
	if (ruby->layout->string_embedded == STRING_LENGTH)
		length = flags >> STRING_EMBEDDED_LENGTH_SHIFT & STRING_EMBEDDED_LENGTH_MASK;
	return memory_append_text(memory, string + ruby->layout->string_embedded, length, text);
}

static bool append_from_table(const Ruby *ruby, uint64_t table, uint64_t id, GString *text)
{
	uint64_t serial = id > MAX_OPERATOR_ID ? id >> ID_FLAG_BITS : id;
	uint64_t chunk = ruby_element(ruby, table, serial / IDS_PER_CHUNK);
	return ruby_append_string(ruby, ruby_element(ruby, chunk, 2 * (serial % IDS_PER_CHUNK)),
				  text);
}

bool ruby_append_identifier(const Ruby *ruby, uint64_t id, GString *text)
{
	return append_from_table(ruby, peek(ruby->memory, ruby->names_variable), id, text);
}

/* No symbol leads to it. It is the variable that gives the identifier '+' the name "+". */
void ruby_find_names(Ruby *ruby)
{
	g_autoptr(GString) name = g_string_new(NULL);
	uint64_t start = ruby->writable_data.address & ~(uint64_t)7;
	uint64_t size = MIN(ruby->writable_data.size, MAX_SEARCHED_BYTES);
	for (uint64_t offset = NAMES_AFTER_COUNT; offset < size; offset += 8) {
		uint64_t count = peek(ruby->memory, start + offset - NAMES_AFTER_COUNT);
		if (count >= MIN_ID_COUNT && count <= MAX_ID_COUNT &&
		    append_from_table(ruby, peek(ruby->memory, start + offset), '+',
				      g_string_truncate(name, 0)) &&
		    g_str_equal(name->str, "+")) {
			ruby->names_variable = start + offset;
			return;
		}
	}
}

static bool identifier_is(const Ruby *ruby, uint64_t id, const char *wanted)
{
	g_autoptr(GString) name = g_string_new(NULL);
	return ruby_append_identifier(ruby, id, name) && g_str_equal(name->str, wanted);
}

static uint64_t variable_in_table(const Ruby *ruby, uint64_t class, const char *name)
{
	Memory *memory = ruby->memory;
	uint64_t extension = peek(memory, class + ruby->layout->class_extension);
	uint64_t table = peek(memory, extension + ruby->layout->extension_variables);
	uint64_t entry = peek(memory, table + TABLE_ENTRIES);
	uint64_t count = MIN(peek(memory, table + TABLE_END), MAX_CLASS_VARIABLES);
	for (; count > 0; count--, entry += ENTRY_BYTES)
		if (identifier_is(ruby, peek(memory, entry + ENTRY_KEY), name))
			return peek(memory, entry + ENTRY_VALUE);
	return 0;
}

/* A shape adds one variable to its parent's. An object's is in the high half of its flags. */
static uint64_t variable_in_shape(const Ruby *ruby, uint64_t class, const char *name)
{
	const RubyLayout *layout = ruby->layout;
	Memory *memory = ruby->memory;
	uint64_t shapes = peek(memory, peek(memory, ruby->vm_variable) + layout->vm_shapes);
	uint64_t id = peek32(memory, class + 4);
	for (int i = 0; i < MAX_CLASS_VARIABLES && id && id != UINT32_MAX; i++) {
		uint64_t shape = shapes + id * layout->shape_size;
		if (identifier_is(ruby, peek(memory, shape + layout->shape_name), name)) {
			uint64_t index = peek32(memory, shape + layout->shape_count) - 1;
			return peek(memory,
				    peek(memory, class + layout->class_variables) + 8 * index);
		}
		id = peek32(memory, shape + layout->shape_parent);
	}
	return 0;
}

/* What is now a field at this offset was once a hidden variable of this name. */
static uint64_t class_field(const Ruby *ruby, uint64_t class, uint32_t offset, const char *name)
{
	uint32_t type = type_of(ruby, class);
	if (type != TYPE_CLASS && type != TYPE_MODULE)
		return 0;
	if (offset)
		return peek(ruby->memory, class + offset);
	return ruby->layout->vm_shapes ? variable_in_shape(ruby, class, name)
				       : variable_in_table(ruby, class, name);
}

void ruby_append_owner(const Ruby *ruby, uint64_t owner, GString *text)
{
	const RubyLayout *layout = ruby->layout;
	bool is_singleton = type_of(ruby, owner) == TYPE_CLASS &&
			    peek32(ruby->memory, owner) & layout->singleton_flag;
	if (is_singleton)
		owner = class_field(ruby, owner, layout->class_attached, "__attached__");
	size_t start = text->len;
	/* A class within one that has no name is called #<Class:0x...>::Name. */
	if (ruby_append_string(ruby, class_field(ruby, owner, layout->class_name, "__classpath__"),
			       text) &&
	    text->len > start && text->str[start] != '#')
		g_string_append_c(text, is_singleton ? '.' : '#');
	else
		g_string_truncate(text, start);
}
