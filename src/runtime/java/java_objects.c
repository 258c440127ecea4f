/* Objects on the Java heap. The collector may have moved them, so what is read is checked for its
 * class. */
#include "runtime/java/java.h"

enum { COMPACT_CLASS_SHIFT = 42, MOST_SUPERCLASSES = 64, MOST_KNOWN_FIELDS = 4096, ARRAY_DATA = 4 };
/* Of a field's record up to JDK 20, which is six numbers of 16 bits */
enum { RECORD_BYTES = 12, RECORD_NAME = 2, RECORD_OFFSET = 8, OFFSET_SHIFT = 2 };
/* Those flags of a later record that add a number to it */
enum { FLAGS_WITH_NUMBERS = 1 | 4 | 16 };

uint64_t class_of(const Java *java, uint64_t object)
{
	if (!java->has_narrow_classes)
		return peek(java->memory, object + 8);
	uint64_t narrow = java->has_compact_headers
				  ? peek(java->memory, object) >> COMPACT_CLASS_SHIFT
				  : peek32(java->memory, object + 8);
	return narrow ? GET(java, 0, class_base) + (narrow << GET(java, 0, class_shift) % 32) : 0;
}

/* ZGC keeps its marks below the address, and the highest of them says how far that is shifted. */
uint64_t object_in_handle(const Java *java, uint64_t handle)
{
	uint64_t reference = peek(java->memory, handle);
	if (reference >> 48)
		return reference >> g_bit_storage(reference & 0xf000);
	return reference > UINT16_MAX ? reference : 0;
}

static bool has_name(const Java *java, uint64_t class, uint64_t index, const char *name)
{
	g_autoptr(GString) text = g_string_new(NULL);
	return append_symbol(java, pool_entry(java, GET(java, class, class_constants), index),
			     text) &&
	       g_str_equal(text->str, name);
}

static uint32_t offset_in_records(const Java *java, uint64_t class, const char *name)
{
	uint64_t record = GET(java, class, class_fields) + ARRAY_DATA;
	for (uint16_t left = GET(java, class, class_field_count);
	     left && !memory_is_exhausted(java->memory); left--, record += RECORD_BYTES)
		if (has_name(java, class, peek16(java->memory, record + RECORD_NAME), name))
			return peek32(java->memory, record + RECORD_OFFSET) >> OFFSET_SHIFT;
	return 0;
}

static uint32_t offset_in_stream(const Java *java, uint64_t class, const char *name)
{
	enum { NAME, SIGNATURE, OFFSET, ACCESS, FLAGS, NUMBERS };
	uint64_t at = GET(java, class, class_field_stream) + ARRAY_DATA;
	uint16_t left = read_number(java, &at);
	for (read_number(java, &at); left && !memory_is_exhausted(java->memory); left--) {
		uint32_t numbers[NUMBERS];
		for (int i = 0; i < NUMBERS; i++)
			numbers[i] = read_number(java, &at);
		if (has_name(java, class, numbers[NAME], name))
			return numbers[OFFSET];
		for (int more = __builtin_popcount(numbers[FLAGS] & FLAGS_WITH_NUMBERS); more;
		     more--)
			read_number(java, &at);
	}
	return 0;
}

/* That of the class nearest to Object, as a subclass of Thread may have a `name` of its own. */
static uint32_t find_field(const Java *java, uint64_t class, const char *name)
{
	uint32_t offset = 0;
	for (int i = 0; class && i < MOST_SUPERCLASSES;
	     i++, class = GET(java, class, class_super)) {
		if (GET(java, GET(java, class, class_constants), pool_holder) != class)
			return 0;
		offset = (java->vm.class_fields.size ? offset_in_records
						     : offset_in_stream)(java, class, name)
				 ?: offset;
	}
	return offset;
}

uint64_t field_of(Java *java, uint64_t object, const char *name)
{
	uint64_t class = object ? class_of(java, object) : 0;
	if (!class)
		return 0;
	if (java->fields->rows->len >= MOST_KNOWN_FIELDS) {
		keyed_rows_free(java->fields);
		java->fields = keyed_rows_new(sizeof(uint32_t));
	}
	uint32_t *known =
		keyed_row(java->fields, KEY(class, GET(java, class, class_name), WORD(name)));
	*known = *known ?: find_field(java, class, name) + 1;
	return *known > 1 ? object + *known - 1 : 0;
}

uint64_t object_in_field(Java *java, uint64_t object, const char *name)
{
	uint64_t field = field_of(java, object, name);
	if (!java->has_narrow_oops)
		return object_in_handle(java, field);
	uint64_t narrow = peek32(java->memory, field);
	return narrow ? GET(java, 0, oop_base) + (narrow << GET(java, 0, oop_shift) % 32) : 0;
}

bool is_of_class(const Java *java, uint64_t object, const char *name)
{
	g_autoptr(GString) text = g_string_new(NULL);
	return append_class_name(java, class_of(java, object), text) &&
	       g_str_equal(text->str, name);
}

bool append_java_string(Java *java, uint64_t string, GString *text)
{
	uint64_t array = object_in_field(java, string, "value"),
		 coder = field_of(java, string, "coder");
	if (!is_of_class(java, string, "java.lang.String") ||
	    !is_of_class(java, array, coder ? "[B" : "[C"))
		return false;
	uint64_t length_at = array + (java->has_compact_headers	 ? 8
				      : java->has_narrow_classes ? 12
								 : 16);
	uint64_t data = length_at + (!java->has_narrow_classes && java->major < 23 ? 8 : 4);
	uint64_t size = peek32(java->memory, length_at) * (coder ? UINT64_C(1) : 2);
	g_autoptr(GString) bytes = g_string_new(NULL);
	if (!memory_append_text(java->memory, data, size, bytes))
		return false;
	append_wide_or_latin(bytes, !coder || peek8(java->memory, coder), text);
	return true;
}
