#include "unwind/known_code.h"

#include "unwind/address_facts.h"

enum { MAX_ENTRY_CODE_BYTES = 96 };

bool is_within(Image *image, uint64_t address, const char *code, size_t size)
{
	for (uint64_t back = 0; back < size; back++)
		if (image_has_code(image, address - back, code, size))
			return true;
	return false;
}

bool ends_signal_handler(Image *image, uint64_t return_address)
{
	const AddressFacts *facts = address_facts(image, return_address - 1);
	return (facts->has_entry && facts->entry.is_signal_trampoline) ||
	       begins_signal_return(image, return_address);
}

static StepResult step_through_signal_context(const FrameWalk *walk, const Cursor *frame,
					      Cursor *caller)
{
	*caller = (Cursor){ .in_call = false };
	for (Register number = 0; number < REGISTER_COUNT; number++) {
		uint64_t value;
		if (!read_stack_word(walk, cursor_sp(frame) + signal_context_offset(number),
				     &value))
			return END_UNREADABLE_STACK;
		register_set(&caller->registers, number, value);
	}
	return STEPPED;
}

/* The dynamic loader's _start, and musl's. */
static bool runs_straight_from_entry(Image *image, uint64_t address)
{
	uint64_t at = image_entry(image);
	if (!at || address - at > MAX_ENTRY_CODE_BYTES)
		return false;
	for (Instruction next; decode_in_image(image, at, &next); at += next.size) {
		if (address < at + next.size)
			return true;
		if (next.flow != FLOW_NEXT && next.flow != FLOW_CALL)
			break;
	}
	return false;
}

bool is_start_code(Image *image, uint64_t address)
{
	return runs_straight_from_entry(image, address) || starts_thread_of_musl(image, address);
}

StepResult step_out_of_known_code(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	if (is_start_code(frame->image, frame->address))
		return END_ROOT;
	if (frame->in_call)
		return END_NO_UNWIND_INFO;
	return is_in_signal_return(frame->image, frame->address)
		       ? step_through_signal_context(walk, frame, caller)
		       : step_out_of_stub(walk, frame, caller);
}
