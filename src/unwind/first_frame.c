#include "unwind/first_frame.h"

#include <string.h>

#include "image/symbols.h"
#include "unwind/address_facts.h"
#include "unwind/known_code.h"
#include "unwind/way_out.h"

enum { LARGEST_START_FRAME_BYTES = 256, LARGEST_MISREAD_FRAME_BYTES = 8192 };
enum { LARGEST_FIRST_FRAME_BYTES = 64, MOST_ARGUMENTS = 1 << 16 };

/* The first slot in so many bytes that holds one, or 0. */
static uint64_t find_return_address(const FrameWalk *walk, uint64_t start, uint64_t size)
{
	uint64_t word;
	for (uint64_t slot = start; slot - start < size && read_stack_word(walk, slot, &word);
	     slot += WORD_BYTES)
		if (is_return_address(walk, word))
			return slot;
	return 0;
}

/* A wrong entry also gives an address that follows no call. But that is hardly code which never
 * returns, and if it is zero, the true return address lies further up. */
bool is_first_frame_of_fiber(const FrameWalk *walk, const Cursor *frame, const Cursor *caller)
{
	uint64_t pc = cursor_pc(caller), bias;
	if (!frame->image || !address_facts(frame->image, frame->address)->has_entry ||
	    !caller->in_call || cursor_sp(caller) % CALL_ALIGNMENT)
		return false;
	if (!pc)
		return !find_return_address(walk, cursor_sp(caller), LARGEST_MISREAD_FRAME_BYTES);
	Image *image;
	if (!find_known_code(walk, pc, &image, &bias) || !image)
		return false;
	return ends_context(image, pc - bias) ||
	       image_way_out(image, pc - bias, false, walk->work)->kind == WAY_NONE;
}

bool is_first_frame_of_greenlet(const Cursor *frame)
{
	if (!frame->in_call || !g_str_has_prefix(image_name(frame->image), "_greenlet."))
		return false;
	const Symbol *symbol = image_symbol_at(frame->image, frame->address);
	return symbol &&
	       (strstr(symbol->name, "g_initialstub") || strstr(symbol->name, "inner_bootstrap"));
}

/* Start code that only jumps leaves no return address, but the program's arguments lie just above.
 * A copy of the stack may end with their count. */
static bool lies_below_arguments(const FrameWalk *walk, uint64_t sp)
{
	uint64_t count, first;
	for (uint64_t slot = sp + CALL_ALIGNMENT;
	     slot <= sp + LARGEST_FIRST_FRAME_BYTES && read_stack_word(walk, slot, &count);
	     slot += CALL_ALIGNMENT)
		if (count && count < MOST_ARGUMENTS &&
		    (!read_stack_word(walk, slot + WORD_BYTES, &first) ||
		     first - slot - count * WORD_BYTES < MOST_ARGUMENTS * WORD_BYTES))
			return true;
	return false;
}

StepResult step_to_start_code(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	uint64_t slot = find_return_address(walk, cursor_sp(frame), LARGEST_START_FRAME_BYTES);
	uint64_t bias;
	Image *image;
	bool leads_to_start = slot && step_through_slot(walk, frame, slot, caller) == STEPPED &&
			      find_known_code(walk, cursor_pc(caller) - 1, &image, &bias) &&
			      image && is_start_code(image, cursor_pc(caller) - 1 - bias);
	if (leads_to_start)
		return STEPPED;
	bool is_first =
		!PUSHED_BY_CALL && frame->in_call && lies_below_arguments(walk, cursor_sp(frame)) &&
		image_way_out(frame->image, cursor_pc(frame) - frame->bias, true, walk->work)
				->kind != WAY_FOUND;
	return is_first ? END_ROOT : END_NO_UNWIND_INFO;
}
