/* Opens DWARF with libdw, and keeps libdw from opening files that we have not checked. */
#pragma once

#include <elfutils/libdw.h>

#include "image/image.h"

typedef struct DwarfFile DwarfFile;

/* `file` holds the DWARF of `image`; `shared` is its dwz file, or NULL. All must outlive the
 * result, which is NULL if libdw cannot read it. */
DwarfFile *dwarf_file_open(Image *image, Image *file, Image *shared, bool with_locations);
void dwarf_file_close(DwarfFile *dwarf);

/* NULL once one of the files has changed. */
Dwarf *dwarf_file_handle(DwarfFile *dwarf);
/* Call it before reading a unit's lines or entries. Gives the root of those, which is in a .dwo
 * file if `unit` is only a skeleton. False if they can no longer be read. */
bool dwarf_file_prepare_unit(DwarfFile *dwarf, Dwarf_Die *unit, Dwarf_Die *root);

/* Only these three may leave a unit or take a string, since they load what they lead to. */

/* Replaces an entry with the abstract instance or declaration that it completes, if there is one.
 */
bool die_follow_link(DwarfFile *dwarf, Dwarf_Die *die);
enum { MAX_DIE_LINKS = 16 };
/* What an attribute refers to, be it of the entry or of one that it completes. */
bool die_follow(DwarfFile *dwarf, Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
/* Likewise; NULL if there is none. */
const char *die_string(DwarfFile *dwarf, Dwarf_Die *die, unsigned attribute);
