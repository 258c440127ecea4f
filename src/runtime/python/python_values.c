/* The arguments of CPython's frames, and what its objects are. */
#include <inttypes.h>

#include "runtime/python/python_layout.h"

/* Of a code object's flags, and of a type's */
enum { TAKES_MORE_ARGUMENTS = 4, TAKES_MORE_KEYWORDS = 8 };
enum {
	IS_INT = 1 << 24,
	IS_LIST = 1 << 25,
	IS_TUPLE = 1 << 26,
	IS_BYTES = 1 << 27,
	IS_STR = 1 << 28,
	IS_DICT = 1 << 29,
};
enum { DIGIT_BITS = 30, MOST_DIGITS = 3, NEGATIVE_TAG = 2, TAG_BITS = 3 };
/* A PyMemberDef, which describes a slot, and its two types that hold objects */
enum { MEMBER_BYTES = 40, MEMBER_TYPE = 8, MEMBER_OFFSET = 16, OBJECT_OR_NONE = 6, OBJECT = 16 };
enum { MOST_BASES = 32, MOST_MEMBERS = 256 };

static uint64_t type_of(const Python *python, uint64_t object)
{
	return object ? peek(python->memory, object + python->layout->object_type) : 0;
}

static uint32_t flags_of(const Python *python, uint64_t object)
{
	return peek32(python->memory, type_of(python, object) + python->layout->type_flags);
}

/* NULL for what is no object. */
static char *type_name(const Python *python, uint64_t object)
{
	g_autoptr(GString) name = g_string_new(NULL);
	uint64_t text = peek(python->memory, type_of(python, object) + python->layout->type_name);
	return memory_append_c_string(python->memory, text, name) && name->len
		       ? g_string_free(g_steal_pointer(&name), FALSE)
		       : NULL;
}

/* What follows the header: a size, or all that a cell or a float holds. */
static uint64_t first_field(const Python *python, uint64_t object)
{
	return peek(python->memory, object + python->layout->object_size);
}

static uint64_t tuple_item(const Python *python, uint64_t tuple, uint64_t index)
{
	return peek(python->memory, tuple + python->layout->tuple_items + index * WORD_BYTES);
}

/* Up to 3.10, an argument that a closure uses moves to a cell after the locals. */
static uint64_t find_old_cell(const Python *python, uint64_t frame, uint64_t code, uint64_t name)
{
	const PythonLayout *layout = python->layout;
	uint64_t cells = peek(python->memory, code + layout->code_cell_names);
	uint64_t first =
		frame + layout->frame_locals +
		(uint64_t)peek32(python->memory, code + layout->code_plain_locals) * WORD_BYTES;
	for (uint64_t i = 0; i < MIN(first_field(python, cells), MOST_MEMBERS); i++)
		if (tuple_item(python, cells, i) == name)
			return peek(python->memory, first + i * WORD_BYTES);
	return 0;
}

static bool find_argument(void *state, uint64_t frame, size_t index, GString *name,
			  uint64_t *object)
{
	const Python *python = state;
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint64_t code = python_key_of(python, frame).code;
	uint32_t flags = peek32(memory, code + layout->code_flags);
	uint64_t count = (uint64_t)peek32(memory, code + layout->code_argument_count) +
			 peek32(memory, code + layout->code_keyword_count) +
			 !!(flags & TAKES_MORE_ARGUMENTS) + !!(flags & TAKES_MORE_KEYWORDS);
	uint64_t named = tuple_item(python, peek(memory, code + layout->code_local_names), index);
	if (index >= count || !python_append_string(python, named, name))
		return false;
	*object = python_reference(memory, frame + layout->frame_locals + index * WORD_BYTES);
	if (!*object && layout->code_cell_names)
		*object = find_old_cell(python, frame, code, named);
	g_autofree char *type = type_name(python, *object);
	if (!g_strcmp0(type, "cell"))
		*object = first_field(python, *object);
	return true;
}

static uint64_t find_slot(const Python *python, uint64_t object, const char *name)
{
	Memory *memory = python->memory;
	g_autoptr(GString) found = g_string_new(NULL);
	uint64_t type = type_of(python, object);
	for (int bases = 0; type && bases < MOST_BASES; bases++) {
		uint64_t member = peek(memory, type + python->layout->type_members);
		for (int i = 0; member && i < MOST_MEMBERS && peek(memory, member); i++) {
			uint32_t kind = peek32(memory, member + MEMBER_TYPE);
			if ((kind == OBJECT || kind == OBJECT_OR_NONE) &&
			    memory_append_c_string(memory, peek(memory, member),
						   g_string_truncate(found, 0)) &&
			    g_str_equal(found->str, name))
				return peek(memory, object + peek(memory, member + MEMBER_OFFSET));
			member += MEMBER_BYTES;
		}
		type = peek(memory, type + python->layout->type_base);
	}
	return 0;
}

static uint64_t find_item(const Python *python, uint64_t sequence, uint64_t index)
{
	uint32_t flags = flags_of(python, sequence);
	if (!(flags & (IS_LIST | IS_TUPLE)) || index >= first_field(python, sequence))
		return 0;
	if (flags & IS_TUPLE)
		return tuple_item(python, sequence, index);
	uint64_t items = peek(python->memory, sequence + python->layout->object_size + WORD_BYTES);
	return peek(python->memory, items + index * WORD_BYTES);
}

static bool follow(void *state, uint64_t *object, const PathStep *step, Value *value)
{
	const Python *python = state;
	g_autofree char *type = type_name(python, *object);
	if (!type)
		return *object ? value_lacks(value, VALUE_NOT_READ)
			       : value_is_absent(value, "deleted");
	if (!step->member) {
		*object = find_item(python, *object, step->index);
		return *object ||
		       value_is_absent(value, "%s has no item %" PRIu64, type, step->index);
	}
	uint64_t owner = *object;
	bool is_dict = flags_of(python, owner) & IS_DICT;
	*object = is_dict ? python_dict_item(python, owner, step->member)
			  : find_slot(python, owner, step->member)
				    ?: python_attribute(python, owner, step->member);
	if (!*object && (memory_is_exhausted(python->memory) ||
			 (is_dict && python_dict_is_too_large(python, owner))))
		return value_lacks(value, VALUE_NOT_READ);
	return *object || value_is_absent(value, "%s stores no %s", type, step->member);
}

static bool describe_int(const Python *python, uint64_t object, GString *text)
{
	uint64_t size = first_field(python, object), magnitude = 0;
	bool is_tagged = python->layout->minor >= 12;
	bool is_negative = is_tagged ? size % 4 == NEGATIVE_TAG : (int64_t)size < 0;
	uint64_t digits = is_tagged ? size >> TAG_BITS : is_negative ? -size : size;
	for (uint64_t i = MIN(digits, MOST_DIGITS); i-- > 0;) {
		if (digits > MOST_DIGITS || magnitude >> (64 - DIGIT_BITS))
			return false;
		magnitude = magnitude << DIGIT_BITS |
			    peek32(python->memory,
				   object + python->layout->object_size + WORD_BYTES + 4 * i);
	}
	g_string_printf(text, "%s%" PRIu64, is_negative ? "-" : "", magnitude);
	return true;
}

static bool describe_text(const Python *python, uint64_t object, Value *value)
{
	if (flags_of(python, object) & IS_BYTES)
		return value_read_string(value, memory_read_some, python->memory,
					 object + python->layout->bytes_data,
					 first_field(python, object));
	g_autoptr(GString) text = g_string_new(NULL);
	if (!python_append_start(python, object, MAX_READ_TEXT_BYTES + 1, text))
		return false;
	value_set_string(value, text->str, MIN(text->len, MAX_READ_TEXT_BYTES), text->len);
	return true;
}

static void describe(void *state, uint64_t object, Value *value)
{
	const Python *python = state;
	g_autofree char *type = type_name(python, object);
	g_autoptr(GString) member = g_string_new(NULL);
	uint32_t flags = flags_of(python, object);
	union {
		uint64_t bits;
		double number;
	} real = { first_field(python, object) };
	if (!object)
		value_is_absent(value, "deleted");
	else if (!type || memory_is_exhausted(python->memory))
		value_lacks(value, VALUE_NOT_READ);
	else if (g_str_equal(type, "NoneType"))
		g_string_assign(value->text, "None");
	else if (g_str_equal(type, "float"))
		value_set_real(value, real.number, false);
	else if (g_str_equal(type, "bool") && describe_int(python, object, member))
		g_string_assign(value->text, *member->str == '0' ? "False" : "True");
	else if (flags & (IS_STR | IS_BYTES) ? describe_text(python, object, value)
		 : flags & IS_INT	     ? describe_int(python, object, value->text)
					     : false)
		return;
	else if (python_append_string(python, python_attribute(python, object, "_name_"), member))
		g_string_printf(value->text, "%s.%s", type, member->str); /* of an Enum */
	else
		g_string_printf(value->text, "<%s>", type);
}

const ValueReader python_values = { find_argument, follow, describe };
