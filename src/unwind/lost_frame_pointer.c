#include "unwind/lost_frame_pointer.h"

#include "unwind/cfi_step.h"
#include "unwind/frame_size.h"
#include "unwind/site.h"

static bool cached_frame_size(const Cursor *frame, uint64_t *size)
{
	Site *site = site_at(frame->image, frame->address);
	if (site->has_frame_size == ANSWER_NOT_SOUGHT) {
		bool found = find_frame_size(frame->image, site->entry.code, frame->address,
					     &site->frame_size);
		site->has_frame_size = found ? ANSWER_YES : ANSWER_NO;
	}
	*size = site->frame_size;
	return site->has_frame_size == ANSWER_YES;
}

static Step step_assuming(const Walk *walk, const Cursor *frame, uint64_t fp, Cursor *caller)
{
	Cursor assumed = *frame;
	register_set(&assumed.registers, REGISTER_FP, fp);
	Register missing;
	return step_by_cfi(walk, &assumed, caller, &missing);
}

Step step_without_frame_pointer(const Walk *walk, const Cursor *frame, Cursor *caller)
{
	uint64_t size;
	if (cached_frame_size(frame, &size))
		return step_assuming(walk, frame, cursor_sp(frame) + size, caller);
	return END_UNKNOWN_REGISTER;
}
