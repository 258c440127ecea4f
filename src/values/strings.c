#include "values/strings.h"

#include <dwarf.h>
#include <inttypes.h>

/* By their names and layouts, since clang leaves the members of std::string out. */
typedef enum {
	NO_STRING,
	ENDS_WITH_ZERO, /* char *, and std::string before C++11 */
	IN_ARRAY,
	ADDRESS_THEN_LENGTH,
	LENGTH_THEN_ADDRESS,
	SHORT_OR_LONG, /* libc++ */
} StringLayout;

enum { CHUNK_BYTES = 256, MAX_LIKELY_LENGTH = 1 << 30 };

static StringLayout layout_of_record(const Activation *activation, Dwarf_Die *type)
{
	DwarfFile *file = dwarf_index_file(activation->dwarf);
	const char *name = die_string(file, type, DW_AT_name) ?: "";
	Member member;
	if (g_str_equal(name, "&str") ||
	    (g_str_equal(name, "string") && find_member(file, type, "str", &member) &&
	     find_member(file, type, "len", &member) && member.offset == WORD_BYTES))
		return ADDRESS_THEN_LENGTH;
	bool is_view = g_str_has_prefix(name, "basic_string_view<char,");
	Dwarf_Die parent;
	if ((!is_view && !g_str_has_prefix(name, "basic_string<char,")) ||
	    !strstr(name, is_view ? "char_traits<char>" : "char_traits<char>, std::"))
		return NO_STRING;
	if (strstr(name, "std::__1::"))
		return is_view ? ADDRESS_THEN_LENGTH : SHORT_OR_LONG;
	if (is_view)
		return LENGTH_THEN_ADDRESS;
	if (size_of(type))
		return size_of(type) == WORD_BYTES ? ENDS_WITH_ZERO : ADDRESS_THEN_LENGTH;
	bool is_old = dwarf_index_parent(activation->dwarf, type, &parent) &&
		      !g_strcmp0(die_string(file, &parent, DW_AT_name), "std");
	return is_old ? ENDS_WITH_ZERO : ADDRESS_THEN_LENGTH;
}

static StringLayout layout_of(const Activation *activation, Dwarf_Die *type)
{
	if (is_record(type))
		return layout_of_record(activation, type);
	int tag = dwarf_tag(type);
	Dwarf_Die target;
	uint64_t count;
	if ((tag != DW_TAG_pointer_type && tag != DW_TAG_array_type) ||
	    !type_of(dwarf_index_file(activation->dwarf), type, &target) || !is_character(&target))
		return NO_STRING;
	return tag == DW_TAG_pointer_type     ? ENDS_WITH_ZERO
	       : count_elements(type, &count) ? IN_ARRAY
					      : NO_STRING;
}

bool is_string_type(const Activation *activation, Dwarf_Die *type)
{
	return layout_of(activation, type) != NO_STRING;
}

/* A pointer that leads nowhere is still a value. */
static bool settle_for_address(const ValueStack *stack, uint64_t address, Value *value)
{
	if (address && !stack->stands_still)
		return value_lacks(value, VALUE_NOT_READ);
	g_string_printf(value->text, "0x%" PRIx64, address);
	return true;
}

static bool read_up_to_zero(const ValueStack *stack, uint64_t address, uint64_t most, Value *value)
{
	char chunk[CHUNK_BYTES];
	bool has_ended = false;
	GString *text = value->text;
	while (!has_ended && text->len < MIN(most, MAX_READ_TEXT_BYTES)) {
		size_t size = stack->read(stack->source, address + text->len, chunk,
					  MIN(sizeof chunk, most - text->len));
		if (!size)
			return settle_for_address(stack, address, value);
		g_string_append_len(text, chunk, (gssize)strnlen(chunk, size));
		has_ended = memchr(chunk, 0, size);
	}
	if (!has_ended && text->len < most)
		g_string_append(text, "...");
	value->is_string = true;
	return true;
}

static bool read_counted(const ValueStack *stack, uint64_t address, uint64_t length, Value *value)
{
	if (length > MAX_LIKELY_LENGTH)
		return value_is_absent(value, "no valid string");
	return value_read_string(value, stack->read, stack->source, address, length) ||
	       settle_for_address(stack, address, value);
}

bool describe_string(Object *object, Value *value)
{
	const ValueStack *stack = object->activation->stack;
	StringLayout layout = layout_of(object->activation, &object->member.type);
	uint64_t words[3], start = object->storage.address + object->member.offset;
	if ((layout == IN_ARRAY || layout == SHORT_OR_LONG) && !object->storage.is_in_memory)
		return value_lacks(value, VALUE_NOT_READ);
	if (layout == IN_ARRAY && count_elements(&object->member.type, words))
		return read_up_to_zero(stack, start, words[0] > 1 ? words[0] : UINT64_MAX, value);
	size_t count = layout == ENDS_WITH_ZERO ? 1 : layout == SHORT_OR_LONG ? 3 : 2;
	if (!object_read(object, 0, words, count * WORD_BYTES, value))
		return false;
	if (layout == ENDS_WITH_ZERO)
		return read_up_to_zero(stack, words[0], UINT64_MAX, value);
	if (layout == SHORT_OR_LONG)
		return words[0] & 1 ? read_counted(stack, words[2], words[1], value)
				    : read_counted(stack, start + 1, (uint8_t)words[0] / 2, value);
	bool is_length_first = layout == LENGTH_THEN_ADDRESS;
	return read_counted(stack, words[is_length_first], words[!is_length_first], value);
}
