/* A blocked thread shows its sp but not its frame pointer. In most functions the distance between
 * the two is fixed at each instruction, and the machine code gives it. */
#pragma once

#include "image/image.h"

enum { MAX_ANALYSED_FUNCTION_BYTES = 256 << 10 };

/* fp - sp while the instruction around `address` runs. False unless every path from the function's
 * start gives the same distance. */
bool find_frame_size(Image *image, Range function, uint64_t address, uint64_t *size);
