/* Tells whether watching a function's entry would miss calls of it. */
#pragma once

#include "image/image.h"

/* Whether the function at this address was also inlined elsewhere in its own source file. For one
 * that image_functions_named has found, the answer outlasts the file. */
bool function_has_inlined_copies(Image *image, uint64_t address);
