/* Keeps the reasons for missing names with their image, until a report asks for them. */
#pragma once

#include "image/source.h"

/* Only the first of each code is kept. */
void image_add_debug_problem(Image *image, const char *code, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* Whether the file that `image` gets its names from is still as it was. If not, says so. */
bool image_confirm_intact(Image *image, Image *file);
