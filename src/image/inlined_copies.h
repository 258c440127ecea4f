/* What DWARF knows of a function's copies inside other functions. */
#pragma once

#include "image/image.h"

/* Whether the function at this address was also inlined elsewhere in its own source file. */
bool function_has_inlined_copies(Image *image, uint64_t address);
