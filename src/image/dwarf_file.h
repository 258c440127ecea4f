/* Opens DWARF with libdw, and keeps libdw from opening files that we have not checked. */
#pragma once

#include <elfutils/libdw.h>

#include "image/image.h"

typedef struct DwarfFile DwarfFile;

/* `file` holds the DWARF of `image`; `shared` is its dwz file, or NULL. All must outlive the
 * result, which is NULL if libdw cannot read it. */
DwarfFile *dwarf_file_open(Image *image, Image *file, Image *shared);
void dwarf_file_close(DwarfFile *dwarf);

/* NULL once one of the files has changed: its mapping is then unsafe to touch. */
Dwarf *dwarf_file_handle(DwarfFile *dwarf);
/* Call it before reading a unit's lines. Returns the root of the unit's entries, which is in a .dwo
 * file if `unit` is only a skeleton. */
Dwarf_Die dwarf_file_prepare_unit(DwarfFile *dwarf, Dwarf_Die *unit);

/* Replaces an entry with the abstract instance or declaration that it completes, if there is one.
 */
bool die_follow_link(Dwarf_Die *die);
enum { MAX_DIE_LINKS = 16 };
/* Of the entry or of those that it completes; NULL if there is none. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
