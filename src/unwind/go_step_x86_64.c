#include "unwind/go_step.h"

enum { MAX_SWITCHING_CALLER_BYTES = 2048 };

StepResult go_step_by_frame_size(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
				 Cursor *caller)
{
	uint64_t slot = cursor_sp(frame) + go->frame_size, saved_fp;
	StepResult step = step_through_slot(walk, frame, slot, caller);
	caller->in_call = !go->is_injected;
	if (go->frame_size && read_stack_word(walk, slot - WORD_BYTES, &saved_fp))
		register_set(&caller->registers, REGISTER_FP, saved_fp);
	return step;
}

/* Before Go 1.21, systemstack and asmcgocall have no frame, so the frame pointer is their caller's.
 * The return address lies below it, at the distance that the table gives for that caller. */
static StepResult step_into_owner_of_frame_pointer(const FrameWalk *walk, const Cursor *frame,
						   const GoFrame *go, Cursor *caller)
{
	uint64_t fp = frame->registers.values[REGISTER_FP], outer_return;
	if (!read_stack_word(walk, fp + WORD_BYTES, &outer_return))
		return END_UNREADABLE_STACK;
	uint64_t owner = function_called_before(frame, outer_return);

	int matches = 0;
	for (uint64_t size = WORD_BYTES; size <= MAX_SWITCHING_CALLER_BYTES; size += WORD_BYTES) {
		Cursor candidate;
		GoFrame its;
		if (step_through_slot(walk, frame, fp - size, &candidate) == STEPPED &&
		    go_is_caller_of(frame, go, &candidate) &&
		    image_go_frame_at(frame->image, cursor_pc(&candidate) - 1 - frame->bias,
				      &its) &&
		    its.frame_size == size && (!owner || owner == its.code.address)) {
			*caller = candidate;
			if (owner)
				return STEPPED;
			matches++;
		}
	}
	return matches == 1 ? STEPPED : END_NO_UNWIND_INFO;
}

StepResult go_step_across_stacks(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
				 Cursor *caller)
{
	StepResult step = step_by_frame_pointer(walk, frame, caller);
	if (step != STEPPED || go_is_caller_of(frame, go, caller))
		return step;
	return step_into_owner_of_frame_pointer(walk, frame, go, caller);
}
