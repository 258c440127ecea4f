/* The shape of a PLT's stubs, which is in a file for each machine. */
#pragma once

#include "image/image.h"

/* The one around an address of this section. */
Range plt_stub_around(Image *image, Range section, uint64_t address);
/* The slot of the global offset table that it jumps through, or 0. */
uint64_t plt_slot_of_stub(Image *image, Range stub);
