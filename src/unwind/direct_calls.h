/* Proves that a function is entered by direct calls only. */
#pragma once

#include "image/image.h"

/* False if anything in the image could be its address, or a jump to it. Reads the whole image. */
bool is_only_called_directly(Image *image, Range function);
