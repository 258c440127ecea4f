#include "unwind/jit_step.h"

enum { LOOK_AHEAD_BYTES = 96 };

static bool pushes_frame_pointer(const Instruction *instruction)
{
	return strcmp(instruction->mnemonic, "push") == 0 &&
	       strcmp(instruction->operands, "rbp") == 0;
}

/* Before its prologue and after its epilogue a function runs in its caller's frame, so the frame
 * pointer would skip that caller. The next use of the stack gives it away. */
static bool find_unframed_return_slot(const Walk *walk, const Cursor *frame, uint64_t *slot)
{
	const CodeMap *code = walk->code;
	uint8_t bytes[LOOK_AHEAD_BYTES];
	size_t size = code->read_code(code->code_source, cursor_pc(frame), bytes, sizeof(bytes));
	Instruction next;
	for (size_t at = 0; at < size; at += next.size) {
		if (!instruction_decode(bytes + at, size - at, cursor_pc(frame) + at, &next))
			return false;
		bool sets_fp = next.stack_effect == STACK_SETS_FRAME_POINTER;
		if (sets_fp || next.flow == FLOW_RETURN || pushes_frame_pointer(&next)) {
			*slot = cursor_sp(frame) + (sets_fp ? next.stack_delta + WORD_BYTES : 0);
			return true;
		}
		if (next.stack_effect != STACK_UNCHANGED ||
		    (next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH))
			return false;
	}
	return false;
}

Step step_out_of_jit_code(const Walk *walk, const Cursor *frame, Cursor *caller)
{
	uint64_t slot;
	if (!frame->in_call && walk->code->read_code &&
	    find_unframed_return_slot(walk, frame, &slot))
		return step_through_slot(walk, frame, slot, caller);
	if (register_is_known(&frame->registers, REGISTER_FP) &&
	    frame->registers.values[REGISTER_FP] < cursor_sp(frame))
		return END_NO_UNWIND_INFO;
	return step_by_frame_pointer(walk, frame, caller);
}
