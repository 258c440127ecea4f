/* Objects on V8's heap. */
#include "runtime/v8/v8.h"

enum { ARRAY_LENGTH = 8, ARRAY_DATA = 16, WEAK = 2 };
/* Of strings: their forms, which are the low bits of their types, and their fields */
enum { FLAT, JOINED, EXTERNAL, SLICED, FORWARDED = 5, FORM_MASK = 7, ONE_BYTE = 8, UNCACHED = 16 };
enum { STRING_LENGTH = 12, STRING_FIRST = 16, STRING_SECOND = 24, MOST_PARTS = 4096 };

uint64_t v8_word(const V8 *v8, uint64_t object, uint64_t offset)
{
	return is_object(object) ? peek(v8->memory, object - 1 + offset) : 0;
}

int32_t v8_type(const V8 *v8, uint64_t object)
{
	uint64_t map = v8_word(v8, object, 0);
	return is_object(map) ? peek16(v8->memory, map - 1 + v8->is.instance_type) : -1;
}

/* An object that has been moved has its new address, without the tag, in place of its map. */
uint64_t v8_as(const V8 *v8, uint64_t object, int32_t type)
{
	uint64_t map = v8_word(v8, object, 0);
	if (map && map % WORD_BYTES == 0)
		object = map + 1;
	return is_object(object) && (!type || v8_type(v8, object) == type) ? object : 0;
}

/* Lately a length is a plain number, where it was a small integer. */
static uint32_t length_of(const V8 *v8, uint64_t array)
{
	uint64_t word = v8_word(v8, array, ARRAY_LENGTH);
	return (uint32_t)word ?: word >> 32;
}

uint64_t v8_element(const V8 *v8, uint64_t array, uint64_t index)
{
	uint64_t word = index < length_of(v8, array)
				? v8_word(v8, array, ARRAY_DATA + WORD_BYTES * index)
				: 0;
	return word & 1 ? word & ~(uint64_t)WEAK : word;
}

Range v8_bytes(const V8 *v8, uint64_t array)
{
	return (Range){ array - 1 + ARRAY_DATA, length_of(v8, array) };
}

uint64_t v8_take_number(const V8 *v8, Range *bytes)
{
	uint64_t number = 0;
	for (int shift = 0; bytes->size && shift < 64; shift += 7) {
		uint8_t byte = peek8(v8->memory, bytes->address++);
		bytes->size = memory_is_exhausted(v8->memory) ? 0 : bytes->size - 1;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return number;
}

int64_t v8_string_length(const V8 *v8, uint64_t string)
{
	int32_t type = v8_type(v8, string);
	return type >= 0 && type < v8->is.first_non_string
		       ? (int64_t)peek32(v8->memory, string - 1 + STRING_LENGTH)
		       : -1;
}

static bool copy_units(const V8 *v8, uint64_t data, bool is_narrow, uint32_t count, uint16_t *units)
{
	if (!memory_read(v8->memory, data, units, (size_t)count << !is_narrow))
		return false;
	for (uint32_t i = count; is_narrow && i-- > 0;)
		units[i] = ((uint8_t *)units)[i];
	return true;
}

static bool copy_string(const V8 *v8, uint64_t string, uint64_t start, uint32_t count,
			uint16_t *units, int *parts_left)
{
	if (!count)
		return true;
	if (--*parts_left < 0 || (int64_t)(start + count) > v8_string_length(v8, string))
		return false;
	int32_t type = v8_type(v8, string);
	bool is_narrow = type & ONE_BYTE;
	uint64_t first = v8_word(v8, string, STRING_FIRST),
		 second = v8_word(v8, string, STRING_SECOND);
	switch (type & FORM_MASK) {
	case FLAT:
		return copy_units(v8, string - 1 + STRING_FIRST + (start << !is_narrow), is_narrow,
				  count, units);
	case EXTERNAL:
		return !(type & UNCACHED) &&
		       copy_units(v8, second + (start << !is_narrow), is_narrow, count, units);
	case SLICED:
		return copy_string(v8, first, start + (uint32_t)small_integer(second), count, units,
				   parts_left);
	case FORWARDED:
		return copy_string(v8, first, start, count, units, parts_left);
	case JOINED: {
		uint64_t split = MAX(v8_string_length(v8, first), 0);
		uint32_t before = start < split ? MIN(split - start, count) : 0;
		return copy_string(v8, first, start, before, units, parts_left) &&
		       copy_string(v8, second, start + before - split, count - before,
				   units + before, parts_left);
	}
	default:
		return false;
	}
}

GArray *v8_string_units(const V8 *v8, uint64_t string, uint32_t most)
{
	int64_t length = v8_string_length(v8, string);
	if (length < 0 || length > most)
		return NULL;
	g_autoptr(GArray) units =
		g_array_set_size(g_array_new(FALSE, FALSE, sizeof(uint16_t)), length);
	return copy_string(v8, string, 0, length, (uint16_t *)units->data, &(int){ MOST_PARTS })
		       ? g_steal_pointer(&units)
		       : NULL;
}

bool v8_append_string(const V8 *v8, uint64_t string, GString *text)
{
	g_autoptr(GArray) units = v8_string_units(v8, string, MAX_TEXT_BYTES);
	if (units && units->len)
		append_wide_or_latin(&(GString){ units->data, 2 * (gsize)units->len }, true, text);
	return units;
}
