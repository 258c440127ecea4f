/* The DWARF of one file, as libdw sees it. Most of a large program's is never needed, so its
 * entries, lines and strings are zeros until they have been loaded. */
#pragma once

#include <elfutils/libdw.h>

#include "image/elf_copy.h"

typedef struct {
	Image *file;
	ElfCopy *copy;
	Dwarf *handle; /* NULL if libdw cannot read it */
	Elf_Data *entries, *line_programs, *strings; /* each may be NULL */
	Elf_Data *raw_strings; /* the same bytes, as later versions of libdw ask for them */
	GArray *units; /* of Range, in the entries */
} DwarfSections;

/* `file`, which may be NULL, holds DWARF for `image`. The root entry of each unit is loaded. */
DwarfSections dwarf_sections_open(Image *image, Image *file, bool with_locations);
void dwarf_sections_close(DwarfSections *sections);

/* Each is false if the file no longer has it, and true for what belongs to another file. */
bool dwarf_sections_load_unit(DwarfSections *sections, const Dwarf_Die *member);
bool dwarf_sections_load_string(DwarfSections *sections, const char *text);

/* The line program at this offset, after its length; NULL if there is none. */
uint8_t *dwarf_sections_load_lines(DwarfSections *sections, uint64_t offset, uint64_t *size);
