/* What DWARF knows of a function's copies inside other functions. */
#pragma once

#include "image/image.h"

/* Call image_load_debug_info first. */
bool dwarf_has_inlined_copies(Image *image, uint64_t address);
