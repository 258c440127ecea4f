#include "unwind/lost_frame_pointer.h"

#include "unwind/cfi_step.h"
#include "unwind/frame_size.h"
#include "unwind/site.h"

enum { MAX_SCANNED_BYTES = 256 << 10, MAX_TRIAL_FRAMES = 4096 };

/* The frames under main (_start and two of glibc's), and under a thread's function. */
enum { PROGRAM_START_FRAMES = 3, THREAD_START_FRAMES = 2 };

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

static bool calls_directly(const Cursor *caller, const Cursor *callee)
{
	Range function;
	uint64_t target;
	return caller->in_call && caller->image && caller->image == callee->image &&
	       site_ends_call(caller->image, caller->address, &target) &&
	       image_unwind_range(callee->image, callee->address, &function) &&
	       target == function.address;
}

static bool is_program_entry(const Cursor *root)
{
	Range function;
	return root->image && image_unwind_range(root->image, root->address, &function) &&
	       range_contains(function, image_entry(root->image));
}

/* Old frames can join the live ones and lead to the root as well. Then the live return address
 * where they join follows a call of some other function, or else an indirect one. So every call
 * must name its callee, but for those that start a thread, and no frame may vary in size. */
static bool is_proven_up_to_root(const Walk *trial, Cursor frame)
{
	int unproven_frames = 0;
	for (int i = 0; i < MAX_TRIAL_FRAMES; i++) {
		Cursor caller;
		frame.registers.known &= ~(1u << REGISTER_FP);
		Step step = step_to_caller(trial, &frame, &caller);
		if (step != STEPPED)
			return step == END_ROOT &&
			       unproven_frames <= (is_program_entry(&frame) ? PROGRAM_START_FRAMES
									    : THREAD_START_FRAMES);
		if (unproven_frames || !calls_directly(&caller, &frame))
			unproven_frames++;
		frame = caller;
	}
	return false;
}

/* Finds the one word above sp that follows a direct call of this function. A return address into
 * the function before it could be a live recursive call, which must not be skipped. */
static bool find_only_return_slot(const Walk *walk, const Cursor *frame, uint64_t *found)
{
	Range function = site_at(frame->image, frame->address)->entry.code;
	uint64_t word, target, sp = cursor_sp(frame);
	*found = 0;
	for (uint64_t slot = sp;
	     slot - sp < MAX_SCANNED_BYTES && read_stack_word(walk, slot, &word);
	     slot += WORD_BYTES) {
		uint64_t address = word - 1 - frame->bias;
		const Segment *segment = image_segment_at(frame->image, address);
		if (!segment || !(segment->flags & PF_X) ||
		    !site_ends_call(frame->image, address, &target))
			continue;
		if (range_contains(function, address) || (target == function.address && *found))
			return false;
		if (target == function.address)
			*found = slot;
	}
	return *found;
}

/* For a frame that alloca or alignment has given a size of its own. */
static Step step_by_scanning(const Walk *walk, const Cursor *frame, Cursor *caller)
{
	uint64_t slot;
	if (!find_only_return_slot(walk, frame, &slot))
		return END_UNKNOWN_REGISTER;
	Walk trial = *walk;
	trial.is_trial = true;
	Cursor assumed = *frame;
	register_set(&assumed.registers, REGISTER_FP, slot - WORD_BYTES);
	bool is_proven = step_to_caller(&trial, &assumed, caller) == STEPPED &&
			 cursor_sp(caller) == slot + WORD_BYTES &&
			 is_proven_up_to_root(&trial, *caller);
	return is_proven ? STEPPED : END_UNKNOWN_REGISTER;
}

Step step_without_frame_pointer(const Walk *walk, const Cursor *frame, Cursor *caller)
{
	uint64_t size;
	if (cached_frame_size(frame, &size))
		return step_assuming(walk, frame, cursor_sp(frame) + size, caller);
	return walk->is_trial ? END_UNKNOWN_REGISTER : step_by_scanning(walk, frame, caller);
}
