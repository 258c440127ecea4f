#include "unwind/forward_step.h"

#include "unwind/way_out.h"

static StepResult evaluate(const FrameWalk *walk, const Cursor *frame, Formula formula,
			   uint64_t *value)
{
	if (!formula_is_known(formula) || !register_is_known(&frame->registers, formula.base))
		return END_UNKNOWN_REGISTER;
	*value = frame->registers.values[formula.base] + formula.offsets[0];
	for (int i = 1; i <= formula.loads; i++) {
		if (!read_stack_word(walk, *value, value))
			return END_UNREADABLE_STACK;
		*value += formula.offsets[i];
	}
	return STEPPED;
}

StepResult step_by_way_out(const FrameWalk *walk, const Cursor *frame, const WayOut *way,
			   Cursor *caller)
{
	if (way->kind != WAY_FOUND)
		return END_NO_UNWIND_INFO;
	*caller = (Cursor){ .in_call = true };
	for (Register number = 0; number < REGISTER_COUNT; number++) {
		uint64_t value;
		StepResult result = evaluate(walk, frame, way->registers[number], &value);
		if (result == STEPPED)
			register_set(&caller->registers, number,
				     number == REGISTER_PC ? without_signature(value) : value);
		else if (number == REGISTER_SP || number == REGISTER_PC)
			return result;
	}
	return cursor_sp(caller) >= cursor_sp(frame) && is_return_address(walk, cursor_pc(caller))
		       ? STEPPED
		       : END_NO_UNWIND_INFO;
}

StepResult step_forward(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	WayOut way = *image_way_out(frame->image, cursor_pc(frame) - frame->bias, frame->in_call,
				    walk->work);
	StepResult step = step_by_way_out(walk, frame, &way, caller);
	/* A JIT's frame pointer may yet do. */
	return step != STEPPED && walk->code->trust_frame_pointers ? END_NO_UNWIND_INFO : step;
}

static bool decode(const void *code, uint64_t address, Instruction *instruction)
{
	return decode_live(code, address, instruction);
}

StepResult step_out_of_trampoline(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	WayOut way = straight_way_out(decode, walk->code, cursor_pc(frame), frame->in_call);
	StepResult step = step_by_way_out(walk, frame, &way, caller);
	return step == STEPPED ? step : END_UNKNOWN_CODE;
}
