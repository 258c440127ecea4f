/* Where the parts of a Go program's function table are. */
#pragma once

#include "image/image.h"

/* Words of runtime.moduledata. Its field gofunc has moved from release to release. */
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_FIRST_GOFUNC = 38, MODULE_WORDS = 48 };

typedef struct {
	Image *image;
	uint64_t address;
	bool is_1_20; /* or later */
	uint8_t quantum;
	uint64_t count, text, names, units, files, pc_values, functions;
	uint64_t module[MODULE_WORDS]; /* zeros if it was not found */
	uint64_t function_data; /* gofunc; 0 if unknown */
	bool sought_function_data, sought_wrapper_kind;
	uint8_t wrapper_kind; /* 0 if unknown */
} GoLayout;

/* NULL for an image that is not Go's. Valid as long as the image. */
GoLayout *image_go_layout(Image *image);
