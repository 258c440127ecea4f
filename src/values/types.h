/* What DWARF says of types and their members. */
#pragma once

#include "values/stack.h"

/* The type of a parameter, a member, a pointer's target or an array's element, without its typedefs
 * and qualifiers. False for void. */
bool type_of(DwarfFile *file, Dwarf_Die *die, Dwarf_Die *type);
/* 0 when unknown. */
uint64_t size_of(Dwarf_Die *type);
/* A DW_ATE_ number, or 0. */
unsigned encoding_of(Dwarf_Die *type);
bool is_signed_encoding(unsigned encoding);
bool is_character(Dwarf_Die *type);
bool is_record(Dwarf_Die *type);
/* Of an array with one dimension; 0 when unknown. False if it has several. */
bool count_elements(Dwarf_Die *array, uint64_t *count);

typedef struct {
	Dwarf_Die type;
	uint64_t offset;
	uint32_t first_bit, bits; /* of a bit field, from that offset */
} Member;

/* Also in base classes, and in members that have no name. */
bool find_member(DwarfFile *file, Dwarf_Die *record, const char *name, Member *member);
/* The first plain pointer to data among its members and theirs, as a smart pointer has one. */
bool find_inner_pointer(DwarfFile *file, Dwarf_Die *record, Member *member);
