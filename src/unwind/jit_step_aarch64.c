/* Before its prologue, after its epilogue, and throughout a stub, code runs in its caller's frame,
 * and the frame pointer would skip that caller. What the code goes on to do gives this away. */
#include "unwind/jit_step.h"

#include "unwind/formula.h"

enum { MAX_INSTRUCTIONS = 64 };

static bool saves_link(const Effect *effect)
{
	for (int i = 0; i < effect->count; i++)
		if (effect->assignments[i].to.is_in_memory &&
		    effect->assignments[i].from.base == REGISTER_LR)
			return true;
	return false;
}

static bool distance_from_first_sp(Formula formula, int64_t *distance)
{
	return formula_distance(formula, (Formula){ .base = REGISTER_SP }, distance);
}

/* NOT_ITS_FRAME if the frame pointer is the frame's own, as far as can be seen. */
static StepResult step_by_looking_ahead(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	Machine machine;
	machine_init(&machine);
	Instruction next;
	uint64_t pc = cursor_pc(frame);
	*walk->work += MAX_INSTRUCTIONS * MAX_INSTRUCTION_BYTES;
	for (int i = 0; i < MAX_INSTRUCTIONS && pc && decode_live(walk->code, pc, &next); i++) {
		int64_t pushed;
		if (next.flow == FLOW_CALL || next.flow == FLOW_TRAP ||
		    !formulas_are_equal(machine.registers[REGISTER_LR],
					(Formula){ .base = REGISTER_LR }) ||
		    !distance_from_first_sp(machine.registers[REGISTER_SP], &pushed))
			break;
		if (next.flow == FLOW_RETURN || (saves_link(&next.effect) && next.stack_delta < 0))
			return step_by_link(frame, pushed, caller);
		if (next.stack_effect == STACK_SETS_FRAME_POINTER) {
			Cursor built = *frame;
			register_set(&built.registers, REGISTER_FP,
				     cursor_sp(frame) + pushed + next.stack_delta);
			return step_by_frame_pointer(walk, &built, caller);
		}
		machine_apply(&machine, &next.effect);
		pc = next.flow == FLOW_JUMP ? next.target : pc + next.size;
	}
	return NOT_ITS_FRAME;
}

StepResult step_out_of_jit_code(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	StepResult step =
		frame->in_call ? NOT_ITS_FRAME : step_by_looking_ahead(walk, frame, caller);
	if (step != NOT_ITS_FRAME)
		return step;
	if (register_is_known(&frame->registers, REGISTER_FP) &&
	    frame->registers.values[REGISTER_FP] < cursor_sp(frame))
		return END_NO_UNWIND_INFO;
	return step_by_frame_pointer(walk, frame, caller);
}
