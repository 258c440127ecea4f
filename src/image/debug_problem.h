/* Keeps the reasons for missing names with their image, until a report asks for them. */
#pragma once

#include "image/source.h"

/* Only the first of each code is kept. */
void image_add_debug_problem(Image *image, WarningCode code, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
bool image_has_debug_problem(Image *image, WarningCode code);
void image_forget_debug_problem(Image *image, WarningCode code);
/* After a file that `image` needs could not be opened: if errno blames our own limit, says so. */
void image_note_failure_to_open(Image *image);
/* Whether the file that `image` gets its names from is still as it was. If not, says so. */
bool image_confirm_intact(Image *image, Image *file);
