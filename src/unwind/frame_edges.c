#include "unwind/frame_edges.h"

#include "unwind/address_facts.h"
#include "unwind/forward_step.h"

enum { LONGEST_PROLOGUE = 16 };

typedef struct {
	Image *image;
	Range function;
	bool *follows_epilogue;
} Code;

/* A jump out of the function is then a tail call, and as good as a return. Otherwise it may lead to
 * rare paths that were set apart, with the frame still in place. */
static bool decode(const void *source, uint64_t address, Instruction *instruction)
{
	const Code *code = source;
	if (!decode_in_image(code->image, address, instruction) || instruction->flow == FLOW_CALL)
		return false;
	if (instruction->flow == FLOW_JUMP && *code->follows_epilogue &&
	    !range_contains(code->function, instruction->target)) {
		instruction->flow = FLOW_RETURN;
		instruction->stack_effect = STACK_MOVED;
	} else {
		*code->follows_epilogue =
			instruction->stack_effect == STACK_MOVED && instruction->stack_delta > 0;
	}
	return true;
}

static FrameEdges *find_edges(Image *image, Range function, uint64_t pc)
{
	FrameEdges *edges = g_new0(FrameEdges, 1);
	bool follows_epilogue = false;
	Instruction before;
	for (int i = 1; i <= LONGEST_PROLOGUE; i++) {
		uint64_t address = pc - (uint64_t)i * SHORTEST_INSTRUCTION_BYTES;
		if (!range_contains(function, address) ||
		    !decode_in_image(image, address, &before) || before.flow != FLOW_NEXT)
			break;
		if (before.stack_effect == STACK_MOVED)
			edges->pushed -= before.stack_delta;
		follows_epilogue |= i == 1 && edges->pushed < 0;
		edges->has_set_fp |= before.stack_effect == STACK_SETS_FRAME_POINTER;
	}
	edges->epilogue =
		straight_way_out(decode, &(Code){ image, function, &follows_epilogue }, pc, false);
	return edges;
}

StepResult correct_at_edges(const FrameWalk *walk, const Cursor *frame, StepResult step,
			    Cursor *caller)
{
	AddressFacts *facts = address_facts(frame->image, frame->address);
	if (!facts->edges)
		facts->edges =
			find_edges(frame->image, facts->entry.code, cursor_pc(frame) - frame->bias);
	FrameEdges edges = *facts->edges;
	Cursor returned;
	/* It knows no scratch register, so it is not preferred where both agree. */
	if (step_by_way_out(walk, frame, &edges.epilogue, &returned) == STEPPED &&
	    (step != STEPPED || cursor_sp(&returned) != cursor_sp(caller) ||
	     cursor_pc(&returned) != cursor_pc(caller))) {
		*caller = returned;
		return STEPPED;
	}
	if (step == STEPPED && edges.pushed > 0 && cursor_sp(caller) == cursor_sp(frame)) {
		register_set(&caller->registers, REGISTER_SP, cursor_sp(frame) + edges.pushed);
		caller->registers.known &= ~(edges.has_set_fp ? register_bit(REGISTER_FP) : 0);
	}
	return step;
}
