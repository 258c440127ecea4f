#include "unwind/go_step.h"

/* In a runtime.g and a runtime.m, which assembly and the linker rely on. */
enum { G_STACK_END = 8, G_THREAD = 48, G_SAVED_SP = 56, MOST_THREAD_BYTES = 512 };

StepResult go_step_by_frame_size(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
				 Cursor *caller)
{
	if (!go->frame_size && !go->is_injected)
		return step_by_link(frame, 0, caller);
	Cursor entered = *frame;
	uint64_t word;
	if (go->frame_size) {
		if (!read_stack_word(walk, cursor_sp(frame), &word))
			return END_UNREADABLE_STACK;
		register_set(&entered.registers, REGISTER_LR, word);
		if (read_stack_word(walk, cursor_sp(frame) - WORD_BYTES, &word))
			register_set(&entered.registers, REGISTER_FP, word);
	}
	StepResult step = step_by_link(&entered, go->frame_size, caller);
	if (step != STEPPED || !go->is_injected)
		return step;
	if (!read_stack_word(walk, cursor_sp(caller), &word))
		return END_UNREADABLE_STACK;
	caller->in_call = false;
	register_set(&caller->registers, REGISTER_LR, word);
	register_set(&caller->registers, REGISTER_SP, cursor_sp(caller) + GO_INJECTED_BYTES);
	return STEPPED;
}

static bool steps_from(const FrameWalk *walk, const Cursor *frame, const GoFrame *go, uint64_t sp,
		       Cursor *caller)
{
	Cursor moved = *frame;
	register_set(&moved.registers, REGISTER_SP, sp);
	return go_step_by_frame_size(walk, &moved, go, caller) == STEPPED &&
	       go_is_caller_of(frame, go, caller);
}

/* asmcgocall leaves its goroutine on the system stack, and the depth of that one's own. */
static bool steps_by_depth(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
			   Cursor *caller)
{
	uint64_t goroutine, depth, end;
	return read_stack_word(walk, cursor_sp(frame), &goroutine) &&
	       read_stack_word(walk, cursor_sp(frame) + WORD_BYTES, &depth) &&
	       read_stack_word(walk, goroutine + G_STACK_END, &end) &&
	       steps_from(walk, frame, go, end - depth, caller);
}

/* The current goroutine's place in the thread's record varies, but it points back there. */
static bool steps_by_goroutine(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
			       Cursor *caller)
{
	uint64_t system = frame->registers.values[REGISTER_X28], thread, goroutine, word;
	if (!register_is_known(&frame->registers, REGISTER_X28) ||
	    !read_stack_word(walk, system + G_THREAD, &thread))
		return false;
	for (uint64_t at = 0; at < MOST_THREAD_BYTES; at += WORD_BYTES)
		if (read_stack_word(walk, thread + at, &goroutine) && goroutine != system &&
		    goroutine && read_stack_word(walk, goroutine + G_THREAD, &word) &&
		    word == thread && read_stack_word(walk, goroutine + G_SAVED_SP, &word) &&
		    steps_from(walk, frame, go, word, caller))
			return true;
	return false;
}

/* Only newer releases keep the frame pointer across the switch. */
StepResult go_step_across_stacks(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
				 Cursor *caller)
{
	const Registers *registers = &frame->registers;
	if ((register_is_known(registers, REGISTER_FP) &&
	     steps_from(walk, frame, go, registers->values[REGISTER_FP] + WORD_BYTES, caller)) ||
	    steps_by_depth(walk, frame, go, caller) || steps_by_goroutine(walk, frame, go, caller))
		return STEPPED;
	if (!register_is_known(registers, REGISTER_X28))
		return END_UNKNOWN_REGISTER;
	return walk->snapshot->read_live ? END_NO_UNWIND_INFO : END_UNREADABLE_STACK;
}
