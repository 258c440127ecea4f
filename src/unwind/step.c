#include "unwind/step.h"

#include "image/disassembly.h"
#include "unwind/address_facts.h"
#include "unwind/known_code.h"

bool read_stack_word(const FrameWalk *walk, uint64_t address, uint64_t *word)
{
	const Snapshot *snapshot = walk->snapshot;
	uint64_t offset = address - snapshot->stack_address;
	if (offset < snapshot->stack_size && snapshot->stack_size - offset >= WORD_BYTES) {
		memcpy(word, snapshot->stack + offset, WORD_BYTES);
		return true;
	}
	return snapshot->read_live &&
	       snapshot->read_live(snapshot->live_source, address, word, WORD_BYTES) == WORD_BYTES;
}

bool decode_in_image(Image *image, uint64_t address, Instruction *instruction)
{
	return image_instruction_at(image, address, address + MAX_INSTRUCTION_BYTES, instruction);
}

bool decode_live(const CodeMap *code, uint64_t address, Instruction *instruction)
{
	uint8_t bytes[MAX_INSTRUCTION_BYTES];
	size_t size = code->read_code
			      ? code->read_code(code->code_source, address, bytes, sizeof(bytes))
			      : 0;
	return size && instruction_decode(bytes, size, address, instruction);
}

bool follows_live_call(const CodeMap *code, uint64_t address)
{
	Instruction call;
	for (size_t size = SHORTEST_CALL_BYTES; size <= MAX_CALL_BYTES; size++)
		if (decode_live(code, address - size, &call) && call.size == size &&
		    call.flow == FLOW_CALL)
			return true;
	return false;
}

bool image_has_code(Image *image, uint64_t address, const char *bytes, size_t size)
{
	const uint8_t *code = image_bytes(image, address, size);
	return code && memcmp(code, bytes, size) == 0;
}

bool find_known_code(const FrameWalk *walk, uint64_t address, Image **image, uint64_t *bias)
{
	const CodeMap *code = walk->code;
	return (!code->has_code_at || code->has_code_at(code->context, address)) &&
	       code->find(code->context, address, image, bias);
}

bool is_return_address(const FrameWalk *walk, uint64_t word)
{
	Image *image;
	uint64_t bias, target;
	word = without_signature(word);
	if (!find_known_code(walk, word - 1, &image, &bias))
		return false;
	if (!image)
		return follows_live_call(walk->code, word);
	return address_ends_call(image, word - 1 - bias, &target) ||
	       ends_signal_handler(image, word - bias);
}

uint64_t function_called_before(const Cursor *frame, uint64_t return_address)
{
	uint64_t address = without_signature(return_address) - 1 - frame->bias, target;
	const Segment *segment = image_segment_at(frame->image, address);
	bool is_code = segment && segment->flags & PF_X;
	return is_code && address_ends_call(frame->image, address, &target) ? target : 0;
}

bool walks_to_root(const FrameWalk *trial, Cursor frame, uint64_t *root_sp)
{
	enum { MAX_TRIAL_FRAMES = 4096 };
	for (int i = 0; i < MAX_TRIAL_FRAMES; i++) {
		Cursor caller;
		StepResult step = step_to_caller(trial, &frame, &caller);
		*root_sp = cursor_sp(&frame);
		if (step != STEPPED)
			return step == END_ROOT;
		frame = caller;
	}
	return false;
}

StepResult step_by_link(const Cursor *frame, uint64_t pushed, Cursor *caller)
{
	if (!register_is_known(&frame->registers, REGISTER_RETURN))
		return END_UNKNOWN_REGISTER;
	*caller = (Cursor){ frame->registers, .in_call = true };
	caller->registers.known &= ~register_bit(REGISTER_RETURN);
	register_set(&caller->registers, REGISTER_PC,
		     without_signature(frame->registers.values[REGISTER_RETURN]));
	register_set(&caller->registers, REGISTER_SP, cursor_sp(frame) + pushed);
	return STEPPED;
}

StepResult step_through_slot(const FrameWalk *walk, const Cursor *frame, uint64_t slot,
			     Cursor *caller)
{
	uint64_t pc;
	if (!read_stack_word(walk, slot, &pc))
		return END_UNREADABLE_STACK;
	*caller = (Cursor){ frame->registers, .in_call = true };
	caller->registers.known &= register_bit(REGISTER_FP);
	register_set(&caller->registers, REGISTER_PC, without_signature(pc));
	register_set(&caller->registers, REGISTER_SP, slot + WORD_BYTES);
	return STEPPED;
}

StepResult step_by_frame_pointer(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	if (!register_is_known(&frame->registers, REGISTER_FP))
		return END_UNKNOWN_REGISTER;
	uint64_t fp = frame->registers.values[REGISTER_FP], saved_fp;
	if (!fp || fp % WORD_BYTES)
		return END_NO_UNWIND_INFO;
	if (!read_stack_word(walk, fp, &saved_fp))
		return END_UNREADABLE_STACK;
	StepResult step = step_through_slot(walk, frame, fp + WORD_BYTES, caller);
	register_set(&caller->registers, REGISTER_FP, saved_fp);
	return step;
}
