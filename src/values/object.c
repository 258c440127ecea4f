#include "values/object.h"

#include <dwarf.h>
#include <inttypes.h>

#include "values/arithmetic.h"
#include "values/strings.h"

enum { MAX_ENUMERATORS = 4096, MAX_INDIRECTIONS = 4 };

bool object_read(const Object *object, uint64_t offset, void *buffer, size_t size, Value *value)
{
	offset += object->member.offset;
	ValueState state =
		storage_read(object->activation->stack, &object->storage, offset, buffer, size);
	if (state == VALUE_ABSENT)
		return value_is_absent(value, "unreadable memory");
	return !state || value_lacks(value, state);
}

static bool is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type ||
	       dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

static bool is_pointer(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_pointer_type;
}

static bool dereference(Object *object, Value *value)
{
	uint64_t address = 0;
	Dwarf_Die target;
	if (!type_of(file_of(object), &object->member.type, &target))
		return value_is_absent(value, "a pointer to void");
	if (!object_read(object, 0, &address, sizeof address, value))
		return false;
	*object = (Object){ object->activation, { true, address }, { target } };
	return address || value_is_absent(value, "a null pointer");
}

static void enter(Object *object, Member member)
{
	member.offset += object->member.offset;
	object->member = member;
}

static bool enter_smart_pointer(Object *object)
{
	Dwarf_Die *type = &object->member.type;
	const char *name = die_string(file_of(object), type, DW_AT_name) ?: "";
	/* A deleter of the program's own may have pointers too. */
	bool is_smart = g_str_has_prefix(name, "shared_ptr<") ||
			(g_str_has_prefix(name, "unique_ptr<") && size_of(type) == WORD_BYTES);
	Member inner;
	if (!is_smart || !find_inner_pointer(file_of(object), type, &inner))
		return false;
	enter(object, inner);
	return true;
}

static bool follow_index(Object *object, uint64_t index, Value *value)
{
	Dwarf_Die *type = &object->member.type, element;
	uint64_t count = 0;
	enter_smart_pointer(object);
	if (dwarf_tag(type) == DW_TAG_array_type && count_elements(type, &count) &&
	    type_of(file_of(object), type, &element))
		*type = element;
	else if (!is_pointer(type))
		return value_is_absent(value, "no pointer or plain array");
	else if (!dereference(object, value))
		return false;
	uint64_t size = size_of(type);
	object->member.offset += index * size;
	return !index || (size && (!count || index < count)) ||
	       value_is_absent(value, "no element %" PRIu64, index);
}

bool object_follow(Object *object, const PathStep *step, Value *value)
{
	Dwarf_Die *type = &object->member.type;
	if (is_reference(type) && !dereference(object, value))
		return false;
	if (!step->member)
		return follow_index(object, step->index, value);
	for (int i = 0; i < MAX_INDIRECTIONS && (is_pointer(type) || enter_smart_pointer(object));
	     i++)
		if (!dereference(object, value))
			return false;
	Member member;
	if (is_record(type) && find_member(file_of(object), type, step->member, &member)) {
		enter(object, member);
		return true;
	}
	const char *name = die_string(file_of(object), type, DW_AT_name) ?: "it";
	if (dwarf_hasattr(type, DW_AT_declaration))
		return value_is_absent(value, "%s is only declared in this file", name);
	return value_is_absent(value, "%s has no member %s", name, step->member);
}

static bool read_integer(Object *object, bool is_signed, uint64_t *bits, Value *value)
{
	const Member *member = &object->member;
	uint64_t size = member->bits ? (member->first_bit + member->bits + 7) / 8
				     : size_of(&object->member.type);
	*bits = 0;
	if (!size || size > sizeof *bits)
		return value_lacks(value, VALUE_NOT_READ);
	if (!object_read(object, 0, bits, size, value))
		return false;
	*bits = extend_bits(*bits >> member->first_bit, member->bits ?: 8 * size, is_signed);
	return true;
}

static bool describe_number(Object *object, unsigned encoding, Value *value)
{
	uint64_t bits;
	if (!read_integer(object, is_signed_encoding(encoding), &bits, value))
		return false;
	Number real = { bits, dwarf_bytesize(&object->member.type), .is_real = true };
	if (encoding == DW_ATE_float && real.size != sizeof(float) && real.size != sizeof(double))
		return value_lacks(value, VALUE_NOT_READ);
	if (encoding == DW_ATE_float)
		value_set_real(value, number_as_real(real), real.size == sizeof(float));
	else if (encoding == DW_ATE_complex_float)
		g_string_assign(value->text, "...");
	else if (encoding == DW_ATE_boolean && bits <= 1)
		g_string_assign(value->text, bits ? "true" : "false");
	else if (is_signed_encoding(encoding))
		g_string_printf(value->text, "%" PRId64, (int64_t)bits);
	else
		g_string_printf(value->text, "%" PRIu64, bits);
	return true;
}

static bool describe_enumeration(Object *object, Value *value)
{
	Dwarf_Die *type = &object->member.type, base, child;
	unsigned encoding = encoding_of(type_of(file_of(object), type, &base) ? &base : type);
	uint64_t bits;
	if (!read_integer(object, is_signed_encoding(encoding), &bits, value))
		return false;
	unsigned width = 8 * MIN(size_of(type), WORD_BYTES);
	bool has_more = dwarf_child(type, &child) == 0;
	for (int i = 0; has_more && i < MAX_ENUMERATORS; i++, has_more = die_advance(&child)) {
		Dwarf_Attribute attribute;
		Dwarf_Word number;
		const char *name;
		if (dwarf_formudata(dwarf_attr(&child, DW_AT_const_value, &attribute), &number) ==
			    0 &&
		    !extend_bits(number ^ bits, width, false) &&
		    (name = die_string(file_of(object), &child, DW_AT_name))) {
			g_string_assign(value->text, name);
			return true;
		}
	}
	return describe_number(object, encoding, value);
}

static bool describe_address(const Object *object, Value *value)
{
	uint64_t address = 0;
	if (!object_read(object, 0, &address, sizeof address, value))
		return false;
	g_string_printf(value->text, "0x%" PRIx64, address);
	return true;
}

bool object_describe(Object *object, Value *value)
{
	Dwarf_Die *type = &object->member.type, target;
	if (is_reference(type)) {
		bool is_opaque =
			!type_of(file_of(object), type, &target) ||
			(is_record(&target) && !is_string_type(object->activation, &target));
		if (is_opaque)
			return describe_address(object, value);
		if (!dereference(object, value))
			return false;
	}
	if (is_string_type(object->activation, type))
		return describe_string(object, value);
	if (is_pointer(type) || enter_smart_pointer(object))
		return describe_address(object, value);
	if (dwarf_tag(type) == DW_TAG_enumeration_type)
		return describe_enumeration(object, value);
	if (dwarf_tag(type) == DW_TAG_base_type)
		return describe_number(object, encoding_of(type), value);
	g_string_assign(value->text, "...");
	return true;
}
