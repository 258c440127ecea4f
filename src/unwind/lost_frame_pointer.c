#include "unwind/lost_frame_pointer.h"

#include "unwind/address_facts.h"
#include "unwind/cfi_step.h"
#include "unwind/frame_size.h"

enum { MAX_SCANNED_BYTES = 1 << 20, MAX_CANDIDATES = 8 };

static bool cached_frame_size(const FrameWalk *walk, const Cursor *frame, uint64_t *size)
{
	AddressFacts *facts = address_facts(frame->image, frame->address);
	if (facts->has_frame_size == FINDING_NOT_SOUGHT) {
		bool found = find_frame_size(frame->image, facts->entry.code, frame->address,
					     &facts->frame_size);
		*walk->work += MIN(facts->entry.code.size, MAX_ANALYSED_FUNCTION_BYTES);
		facts->has_frame_size = found ? FINDING_YES : FINDING_NO;
	}
	*size = facts->frame_size;
	return facts->has_frame_size == FINDING_YES;
}

static StepResult step_assuming(const FrameWalk *walk, const Cursor *frame, uint64_t fp,
				Cursor *caller)
{
	Cursor assumed = *frame;
	register_set(&assumed.registers, REGISTER_FP, fp);
	Register missing;
	return step_by_cfi(walk, &assumed, caller, &missing);
}

/* Whether a walk reaches a root if the frame's return address is in this slot. */
static bool leads_to_root(const FrameWalk *walk, Cursor frame, uint64_t slot, uint64_t *root_sp)
{
	FrameWalk trial = *walk;
	trial.notes = &(FrameNotes){ 0 };
	trial.is_trial = true;
	register_set(&frame.registers, REGISTER_FP, slot - WORD_BYTES);
	Cursor caller;
	*root_sp = cursor_sp(&frame);
	StepResult step = step_to_caller(&trial, &frame, &caller);
	if (step != STEPPED)
		return step == END_ROOT;
	/* Only what a call has pushed is sure to lie at the frame's very top. */
	return (!PUSHED_BY_CALL || cursor_sp(&caller) == slot + WORD_BYTES) &&
	       walks_to_root(&trial, caller, root_sp);
}

/* For a frame that alloca or alignment has given a size of its own. Old frames on the stack can
 * lead to the root just as the live ones do. But if the function is only ever called directly, the
 * live return address is sure to be a candidate, so a sole survivor is the truth. */
static StepResult step_by_scanning(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	Range function = address_facts(frame->image, frame->address)->entry.code;
	if (!function_is_only_called_directly(frame->image, function))
		return END_UNKNOWN_REGISTER;

	uint64_t found = 0, word, root_sp, end = cursor_sp(frame) + MAX_SCANNED_BYTES;
	int candidates = 0;
	for (uint64_t slot = cursor_sp(frame); slot < end && read_stack_word(walk, slot, &word);
	     slot += WORD_BYTES) {
		if (function_called_before(frame, word) != function.address)
			continue;
		if (++candidates > MAX_CANDIDATES)
			return END_UNKNOWN_REGISTER;
		if (!leads_to_root(walk, *frame, slot, &root_sp))
			continue;
		if (found || root_sp <= slot || root_sp > end)
			return END_UNKNOWN_REGISTER;
		found = slot;
		end = root_sp;
	}
	if (*walk->work > MAX_WORK_BYTES) /* a rival's trial may have been cut short */
		return END_UNKNOWN_REGISTER;
	return found ? step_assuming(walk, frame, found - WORD_BYTES, caller)
		     : END_UNKNOWN_REGISTER;
}

StepResult step_without_frame_pointer(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	uint64_t size;
	if (cached_frame_size(walk, frame, &size))
		return step_assuming(walk, frame, cursor_sp(frame) + size, caller);
	return walk->is_trial ? END_UNKNOWN_REGISTER : step_by_scanning(walk, frame, caller);
}
