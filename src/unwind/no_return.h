/* Functions of other files that are known never to return. */
#pragma once

#include "image/image.h"

/* Whether this slot of the global offset table leads to one. */
bool import_never_returns(Image *image, uint64_t slot);
