/* Before its prologue, after its epilogue, and throughout a stub, code runs in its caller's frame,
 * and the frame pointer would skip that caller. What the code goes on to do gives this away. */
#include "unwind/jit_step.h"

enum { MAX_PATHS = 16, MAX_INSTRUCTIONS = 128 };

typedef struct {
	uint64_t pc, sp;
} Path;

typedef enum {
	SIGN_NONE,
	SIGN_OF_FRAME,
	SIGN_OF_RETURN_ADDRESS, /* at the path's sp */
	SIGN_OF_DISPATCH, /* an indirect jump */
} Sign;

typedef struct {
	const CodeMap *code;
	Path paths[MAX_PATHS];
	int path_count, instruction_count;
} LookAhead;

static bool is_on_frame_pointer(const Instruction *instruction, const char *mnemonic)
{
	return strcmp(instruction->mnemonic, mnemonic) == 0 &&
	       strcmp(instruction->operands, "rbp") == 0;
}

static Sign sign_of(const Instruction *instruction, Path *path)
{
	if (instruction->flow == FLOW_RETURN || is_on_frame_pointer(instruction, "push"))
		return SIGN_OF_RETURN_ADDRESS;
	if (instruction->stack_effect == STACK_SETS_FRAME_POINTER) {
		path->sp += instruction->stack_delta + WORD_BYTES;
		return SIGN_OF_RETURN_ADDRESS;
	}
	if (instruction->flow == FLOW_JUMP && !instruction->target)
		return SIGN_OF_DISPATCH;
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_TRAP ||
	    instruction->stack_effect == STACK_FROM_FRAME_POINTER ||
	    instruction->stack_effect == STACK_UNKNOWN || is_on_frame_pointer(instruction, "pop"))
		return SIGN_OF_FRAME;
	return SIGN_NONE;
}

static Sign follow(LookAhead *ahead, Path *path)
{
	Instruction next;
	while (ahead->instruction_count++ < MAX_INSTRUCTIONS &&
	       decode_live(ahead->code, path->pc, &next)) {
		Sign sign = sign_of(&next, path);
		if (sign != SIGN_NONE)
			return sign;
		if (next.stack_effect == STACK_MOVED)
			path->sp += next.stack_delta;
		if (next.flow == FLOW_BRANCH && ahead->path_count < MAX_PATHS)
			ahead->paths[ahead->path_count++] = (Path){ next.target, path->sp };
		path->pc = next.flow == FLOW_JUMP ? next.target : next.address + next.size;
	}
	return SIGN_NONE;
}

static bool holds_return_address(const FrameWalk *walk, uint64_t slot)
{
	uint64_t address;
	return read_stack_word(walk, slot, &address) && follows_live_call(walk->code, address);
}

/* An interpreter's handlers have no frame, and end by jumping to the next. But so does a switch
 * inside a frame, so a jump counts only if no path shows a frame. */
static bool find_unframed_return_slot(const FrameWalk *walk, const Cursor *frame, uint64_t *slot)
{
	LookAhead ahead = { walk->code, { { cursor_pc(frame), cursor_sp(frame) } }, 1 };
	bool has_frame = false;
	*slot = 0;
	for (int i = 0; i < ahead.path_count; i++) {
		Path *path = &ahead.paths[i];
		Sign sign = follow(&ahead, path);
		*walk->work += MAX_INSTRUCTIONS * MAX_INSTRUCTION_BYTES;
		if (sign == SIGN_OF_RETURN_ADDRESS || sign == SIGN_OF_DISPATCH)
			*slot = path->sp;
		if (sign == SIGN_OF_RETURN_ADDRESS)
			return *slot >= cursor_sp(frame) && holds_return_address(walk, *slot);
		has_frame |= sign == SIGN_OF_FRAME;
	}
	return !has_frame && *slot >= cursor_sp(frame) && holds_return_address(walk, *slot);
}

StepResult step_out_of_jit_code(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	bool knows_fp = register_is_known(&frame->registers, REGISTER_FP);
	uint64_t fp = frame->registers.values[REGISTER_FP], slot;
	/* Before a tail call, V8 takes a frame down by reloading fp and adding to sp. */
	if (!frame->in_call && walk->code->read_code &&
	    find_unframed_return_slot(walk, frame, &slot) && !(knows_fp && slot == fp + WORD_BYTES))
		return step_through_slot(walk, frame, slot, caller);
	if (knows_fp && fp < cursor_sp(frame))
		return END_NO_UNWIND_INFO;
	return step_by_frame_pointer(walk, frame, caller);
}
