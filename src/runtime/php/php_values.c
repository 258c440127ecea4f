/* The arguments of PHP's frames. An object here is the address of a zval. */
#include <inttypes.h>

#include "runtime/php/php.h"

enum { FRAME_VARIABLES = 80, VALUE_BYTES = 16, VALUE_TYPE = 8, REFERENCE_VALUE = 8 };
enum { FUNCTION_ARGUMENT_COUNT = 32, FUNCTION_ARGUMENTS = 40, ARGUMENT_BYTES = 32 };
enum { OBJECT_CLASS = 16 };
enum { TYPE_NULL = 1, TYPE_FALSE, TYPE_TRUE, TYPE_INTEGER, TYPE_REAL };
enum { TYPE_ARRAY = 7, TYPE_OBJECT, TYPE_RESOURCE, TYPE_REFERENCE };

static bool find_argument(void *state, uint64_t frame, size_t index, GString *name,
			  uint64_t *object)
{
	const Php *php = state;
	uint64_t function = peek(php->memory, frame + FRAME_FUNCTION);
	uint64_t argument =
		peek(php->memory, function + FUNCTION_ARGUMENTS) + index * ARGUMENT_BYTES;
	*object = frame + FRAME_VARIABLES + index * VALUE_BYTES;
	if (peek8(php->memory, *object + VALUE_TYPE) == TYPE_REFERENCE)
		*object = peek(php->memory, *object) + REFERENCE_VALUE;
	return index < peek32(php->memory, function + FUNCTION_ARGUMENT_COUNT) &&
	       php_append_string(php, peek(php->memory, argument), name);
}

static bool follow(void *state, uint64_t *object, const PathStep *step, Value *value)
{
	return value_is_absent(value, "in PHP only the argument itself is read");
}

static bool describe_object(const Php *php, uint64_t object, GString *text)
{
	uint64_t class = peek(php->memory, object + OBJECT_CLASS);
	bool is_named = php_append_string(php, peek(php->memory, class + CLASS_NAME),
					  g_string_append_c(text, '<'));
	g_string_append_c(text, '>');
	return is_named;
}

static void describe(void *state, uint64_t object, Value *value)
{
	static const char *const words[] = { [TYPE_NULL] = "null",
					     [TYPE_FALSE] = "false",
					     [TYPE_TRUE] = "true",
					     [TYPE_ARRAY] = "<array>",
					     [TYPE_RESOURCE] = "<resource>" };
	const Php *php = state;
	uint8_t type = peek8(php->memory, object + VALUE_TYPE);
	union {
		uint64_t bits;
		double number;
	} content = { peek(php->memory, object) };
	bool is_read = true;
	if (type < G_N_ELEMENTS(words) && words[type])
		g_string_assign(value->text, words[type]);
	else if (type == TYPE_INTEGER)
		g_string_printf(value->text, "%" PRId64, (int64_t)content.bits);
	else if (type == TYPE_REAL)
		value_set_real(value, content.number, false);
	else if (type == TYPE_STRING)
		is_read = value_read_string(value, memory_read_some, php->memory,
					    content.bits + STRING_TEXT,
					    peek(php->memory, content.bits + STRING_LENGTH));
	else
		is_read = type == TYPE_OBJECT && describe_object(php, content.bits, value->text);
	if (!is_read)
		value_lacks(value, VALUE_NOT_READ);
}

const ValueReader php_values = { find_argument, follow, describe };
