/* An image's .eh_frame and .debug_frame, indexed by address. */
#pragma once

#include "image/image.h"

typedef struct {
	const uint8_t *start;
	size_t size;
} CfiProgram;

/* An FDE together with its CIE. The programs are valid as long as the image. */
typedef struct {
	Range code;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_register;
	bool is_signal_trampoline;
	uint64_t handler_table; /* the address of its language-specific data, or 0 */
	CfiProgram initial_program, program;
} UnwindEntry;

bool image_unwind_entry(Image *image, uint64_t address, UnwindEntry *entry);
/* Of UnwindEntry: those of .eh_frame, then those that only .debug_frame has. The caller frees the
 * array. */
GArray *image_unwind_entries(Image *image);

/* The code that the unwind entry for this address covers: a function, even in a stripped file. */
bool image_unwind_range(Image *image, uint64_t address, Range *range);
