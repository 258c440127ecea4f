/* Finds the files that hold an image's debug information, and checks that they are of its build. */
#pragma once

#include "image/source.h"

bool image_has_dwarf(Image *image);
/* Whether some of its debug information may be in files beside it. Quick, as it reads none. */
bool image_may_need_neighbours(Image *image);

/* Each is NULL if there is none, and otherwise a new reference. */

/* By build id and by debuglink. It has DWARF, or failing that, symbols. */
Image *find_debug_file(Image *image, const DebugOptions *options);
/* For an image that has DWARF of its own: a copy in the user's directories. */
Image *find_replacement_debug_file(Image *image, const DebugOptions *options);
/* What dwz moved out of `debug_file` because other files share it. */
Image *find_shared_debug_file(Image *image, Image *debug_file, const DebugOptions *options);
/* MiniDebugInfo: symbols in a compressed ELF file inside the image. */
Image *unpack_mini_debug_file(Image *image);

/* For one that was found for `image` and has been closed since. It stays closed if it has changed.
 */
void reopen_debug_file(Image *image, Image *debug_file);
