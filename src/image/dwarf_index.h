/* Finds the unit and the function for an address. libdw's own lookups need .debug_aranges, which
 * clang leaves out, and miss functions inside namespaces. A unit is read when first needed. */
#pragma once

#include "image/dwarf_file.h"

typedef struct DwarfIndex DwarfIndex;

DwarfIndex *dwarf_index_new(Image *image, DwarfFile *file);
void dwarf_index_free(DwarfIndex *index);
DwarfFile *dwarf_index_file(const DwarfIndex *index);

/* The image's own, after image_load_debug_info. NULL without DWARF, or if its file has changed. */
DwarfIndex *image_dwarf_index(Image *image);

typedef struct {
	Dwarf_Die unit; /* the one with the line table */
	Dwarf_Die function; /* its addr is NULL if no entry covers the address */
	Range code; /* the piece of the function that holds the address */
} DwarfPlace;

bool dwarf_index_find(DwarfIndex *index, uint64_t address, DwarfPlace *place);
/* Whether the unit around the address, if there is one, has been read. */
bool dwarf_index_has_read(const DwarfIndex *index, uint64_t address);
/* The namespace, module, type or function around a function or a type. False at the top. */
bool dwarf_index_parent(DwarfIndex *index, Dwarf_Die *die, Dwarf_Die *parent);

/* Like dwarf_siblingof, but it never goes back, whatever the file says. */
bool die_advance(Dwarf_Die *die);
