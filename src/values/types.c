#include "values/types.h"

#include <dwarf.h>

enum { MAX_MEMBERS_SEARCHED = 4096, MAX_NESTING = 16 };

static bool is_disguise(int tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

bool type_of(DwarfFile *file, Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Die at = *die;
	for (int links = 0; links < MAX_DIE_LINKS; links++) {
		if (!die_follow(file, &at, DW_AT_type, type))
			return false;
		if (dwarf_hasattr(type, DW_AT_signature))
			die_follow_link(file, type);
		if (!is_disguise(dwarf_tag(type)))
			return true;
		at = *type;
	}
	return false;
}

static bool read_number(Dwarf_Die *die, unsigned name, uint64_t *number)
{
	Dwarf_Attribute attribute;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

bool count_elements(Dwarf_Die *array, uint64_t *count)
{
	Dwarf_Die range;
	*count = 0;
	if (dwarf_child(array, &range) != 0)
		return true;
	if (!read_number(&range, DW_AT_count, count) &&
	    read_number(&range, DW_AT_upper_bound, count))
		++*count;
	return !die_advance(&range);
}

uint64_t size_of(Dwarf_Die *type)
{
	uint64_t size = 0;
	if (read_number(type, DW_AT_byte_size, &size))
		return size;
	int tag = dwarf_tag(type);
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
			       tag == DW_TAG_rvalue_reference_type
		       ? WORD_BYTES
		       : 0;
}

unsigned encoding_of(Dwarf_Die *type)
{
	uint64_t encoding = 0;
	read_number(type, DW_AT_encoding, &encoding);
	return (unsigned)encoding;
}

bool is_signed_encoding(unsigned encoding)
{
	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

bool is_character(Dwarf_Die *type)
{
	unsigned encoding = encoding_of(type);
	return dwarf_tag(type) == DW_TAG_base_type && dwarf_bytesize(type) == 1 &&
	       (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char ||
		encoding == DW_ATE_UTF);
}

bool is_record(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* False for a static member, and for a virtual base, whose place is an expression. */
static bool place_member(DwarfFile *file, Dwarf_Die *die, Member *member)
{
	*member = (Member){ 0 };
	if (dwarf_hasattr(die, DW_AT_declaration) || !type_of(file, die, &member->type) ||
	    (dwarf_hasattr(die, DW_AT_data_member_location) &&
	     !read_number(die, DW_AT_data_member_location, &member->offset)))
		return false;
	uint64_t bits = 0, bit = 0, from_top;
	read_number(die, DW_AT_bit_size, &bits);
	/* Before DWARF 5 it counts from the top of a unit of the member's type. */
	if (!read_number(die, DW_AT_data_bit_offset, &bit) &&
	    read_number(die, DW_AT_bit_offset, &from_top))
		bit = 8 * size_of(&member->type) - from_top - bits;
	member->offset += bit / 8;
	member->first_bit = bit % 8;
	member->bits = (uint32_t)bits;
	return bits <= 64 - bit % 8;
}

typedef struct {
	DwarfFile *file;
	const char *name; /* NULL for a pointer */
	uint32_t members_left;
} Search;

static bool points_to_data(DwarfFile *file, Dwarf_Die *type)
{
	Dwarf_Die target;
	return dwarf_tag(type) == DW_TAG_pointer_type &&
	       (!type_of(file, type, &target) || dwarf_tag(&target) != DW_TAG_subroutine_type);
}

/* A record's own members hide those of its bases, so they are searched first. */
static bool search_record(Search *search, Dwarf_Die *record, Member *found, int depth)
{
	for (int goes_inside = 0; goes_inside <= 1 && depth < MAX_NESTING; goes_inside++) {
		Dwarf_Die child;
		for (bool has_more = dwarf_child(record, &child) == 0;
		     has_more && search->members_left; has_more = die_advance(&child)) {
			search->members_left--;
			int tag = dwarf_tag(&child);
			if (tag != DW_TAG_member && tag != DW_TAG_inheritance)
				continue;
			const char *name = die_string(search->file, &child, DW_AT_name);
			if (!goes_inside && search->name && !g_strcmp0(name, search->name))
				return place_member(search->file, &child, found);
			if (!goes_inside && !search->name &&
			    place_member(search->file, &child, found) &&
			    points_to_data(search->file, &found->type))
				return true;
			Member outer;
			if (goes_inside && (!name || !search->name) &&
			    place_member(search->file, &child, &outer) && is_record(&outer.type) &&
			    search_record(search, &outer.type, found, depth + 1)) {
				found->offset += outer.offset;
				return true;
			}
		}
	}
	return false;
}

bool find_member(DwarfFile *file, Dwarf_Die *record, const char *name, Member *member)
{
	return search_record(&(Search){ file, name, MAX_MEMBERS_SEARCHED }, record, member, 0);
}

bool find_inner_pointer(DwarfFile *file, Dwarf_Die *record, Member *member)
{
	return find_member(file, record, NULL, member);
}
