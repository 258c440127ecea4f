/* What has been worked out about one address of an image, for all the processes that map it. */
#pragma once

#include "image/unwind_table.h"
#include "unwind/way_out.h"

typedef enum { FINDING_NOT_SOUGHT, FINDING_NO, FINDING_YES } Finding;

/* What the instructions just before and after an address do to the frame. */
typedef struct {
	int64_t pushed;
	bool has_set_fp;
	WayOut epilogue;
} FrameEdges;

typedef struct {
	uint64_t address;

	bool has_entry;
	UnwindEntry entry;
	Finding has_rule;
	GBytes *rule; /* libunwind's own form of the entry's row */

	Finding ends_call; /* it is the last byte of a call */
	uint64_t call_target; /* 0 for an indirect call */

	Finding has_frame_size;
	uint64_t frame_size; /* from sp up to the frame pointer */
	Finding is_only_called_directly; /* of a function's first address */
	WayOut *way_out[2]; /* NULL until it is sought; the second is for a frame in a call */
	FrameEdges *edges; /* NULL until it is sought */
} AddressFacts;

/* Valid until the next call for the same image. */
AddressFacts *address_facts(Image *image, uint64_t address);
bool address_ends_call(Image *image, uint64_t address, uint64_t *target);
bool function_is_only_called_directly(Image *image, Range function);
