/* What has been worked out about one address of an image, for all the processes that map it. */
#pragma once

#include "image/unwind_table.h"

typedef enum { ANSWER_NOT_SOUGHT, ANSWER_NO, ANSWER_YES } Answer;

typedef struct {
	uint64_t address;

	bool has_entry;
	UnwindEntry entry;
	Answer has_rule;
	GBytes *rule; /* libunwind's own form of the entry's row */

	Answer ends_call; /* it is the last byte of a call */
	uint64_t call_target; /* 0 for an indirect call */

	Answer has_frame_size;
	uint64_t frame_size; /* from sp up to the frame pointer */
	Answer is_only_called_directly; /* of a function's first address */
} Site;

/* Valid until the next call for the same image. */
Site *site_at(Image *image, uint64_t address);
bool site_ends_call(Image *image, uint64_t address, uint64_t *target);
