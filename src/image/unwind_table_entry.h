/* Parses the entries of a section of call frame information. */
#pragma once

#include "image/unwind_table.h"

typedef struct {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	bool is_eh_frame; /* else .debug_frame */
} CfiSection;

/* False for a CIE and for a damaged FDE. *next is the following offset, or else the section's size.
 */
bool cfi_entry_at(const CfiSection *section, uint64_t offset, UnwindEntry *entry, uint64_t *next);
