/* The entries that -gsplit-dwarf leaves in .dwo files. Left to itself, libdw would map such a file,
 * and would wait for ever on a FIFO in its place. */
#pragma once

#include "image/dwarf_sections.h"

typedef struct {
	Dwarf_Die *unit;
	const char *file_name; /* of the .dwo file, where it lies in the DWARF */
	const char *compiled_in; /* or NULL */
} Skeleton;

typedef struct {
	Image *image; /* which is told of problems */
	int package_fd; /* a copy of the .dwp file once it has been needed, else -1 */
} SplitUnits;

/* The root of the skeleton's entries. If they cannot be found, its addr is NULL. */
Dwarf_Die split_unit_find(SplitUnits *units, DwarfSections *sections, const Skeleton *skeleton);
