#include "unwind/go_step.h"

enum { MAX_SWITCHING_CALLER_BYTES = 2048 };

static bool is_named(const GoFrame *go, const char *const *names)
{
	return g_strv_contains(names, go->name);
}

static bool is_root(const GoFrame *go)
{
	/* These hand the thread to the scheduler, after which the goroutine may run elsewhere. */
	static const char *const leave_goroutine[] = { "runtime.mcall", "runtime.morestack", NULL };
	/* And this hands it back, giving up the scheduler's frames. */
	bool enters_goroutine = strcmp(go->name, "gogo") == 0;
	return (go->is_top && strcmp(go->name, "runtime.sigtramp") != 0) ||
	       is_named(go, leave_goroutine) || enters_goroutine;
}

static StepResult step_by_frame_size(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
				     Cursor *caller)
{
	uint64_t slot = cursor_sp(frame) + go->frame_size, saved_fp;
	StepResult step = step_through_slot(walk, frame, slot, caller);
	caller->in_call = !go->is_injected;
	if (go->frame_size && read_stack_word(walk, slot - WORD_BYTES, &saved_fp))
		register_set(&caller->registers, REGISTER_FP, saved_fp);
	return step;
}

static bool is_caller_of(const Cursor *frame, const GoFrame *go, const Cursor *caller)
{
	return function_called_before(frame, cursor_pc(caller)) == go->code.address;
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
		    is_caller_of(frame, go, &candidate) &&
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

/* The function may or may not have moved to the thread's system stack yet, so each way is tried,
 * and believed only if it finds a call of this very function. */
static StepResult step_across_stacks(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
				     Cursor *caller)
{
	if (step_by_frame_size(walk, frame, go, caller) == STEPPED &&
	    is_caller_of(frame, go, caller))
		return STEPPED;
	StepResult step = step_by_frame_pointer(walk, frame, caller);
	if (step != STEPPED || is_caller_of(frame, go, caller))
		return step;
	return step_into_owner_of_frame_pointer(walk, frame, go, caller);
}

StepResult step_out_of_go(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
			  Cursor *caller)
{
	if (is_root(go))
		return END_ROOT;
	return go->writes_sp ? step_across_stacks(walk, frame, go, caller)
			     : step_by_frame_size(walk, frame, go, caller);
}
