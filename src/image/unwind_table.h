/* An image's .eh_frame, indexed by address. */
#pragma once

#include "image/image.h"

/* The code that the unwind entry for this address covers: a function, even in a stripped file. */
bool image_unwind_range(Image *image, uint64_t address, Range *range);
