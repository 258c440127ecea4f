#include "unwind/unwind.h"

#include "unwind/address_facts.h"
#include "unwind/cfi_step.h"
#include "unwind/first_frame.h"
#include "unwind/forward_step.h"
#include "unwind/frame_edges.h"
#include "unwind/go_step.h"
#include "unwind/jit_step.h"
#include "unwind/known_code.h"
#include "unwind/lost_frame_pointer.h"
#include "unwind/lost_return_address.h"

/* Signal stacks and coroutines make sp jump downwards, but only a cycle does so again and again. */
enum { MAX_STACK_SWITCHES = 32 };

static bool locate(const FrameWalk *walk, Cursor *cursor, uint64_t address)
{
	const CodeMap *code = walk->code;
	bool found = code->find(code->context, address, &cursor->image, &cursor->bias);
	if (!found || !cursor->image) {
		cursor->image = NULL;
		cursor->bias = 0;
	}
	cursor->address = address - cursor->bias;
	return found;
}

/* For a frame that has only just been called. */
static StepResult step_from_entry(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	return PUSHED_BY_CALL ? step_through_slot(walk, frame, cursor_sp(frame), caller)
			      : step_by_link(frame, 0, caller);
}

/* Whether a call through a bad pointer has just led to this frame, whose pc is in no code. */
static bool is_wild_call(const FrameWalk *walk, Cursor *frame)
{
	Cursor caller;
	frame->is_wild = !frame->in_call && cursor_sp(frame) % CALL_ALIGNMENT == PUSHED_BY_CALL &&
			 step_from_entry(walk, frame, &caller) == STEPPED &&
			 is_return_address(walk, cursor_pc(&caller));
	return frame->is_wild;
}

/* Finds the code of a caller whose registers are set, and checks that a call leads there. */
static StepResult locate_caller(const FrameWalk *walk, Cursor *caller)
{
	if (!cursor_pc(caller) || !locate(walk, caller, cursor_pc(caller) - caller->in_call))
		return is_wild_call(walk, caller) ? STEPPED : END_UNKNOWN_CODE;
	uint64_t target;
	if (!caller->in_call || !caller->image ||
	    address_ends_call(caller->image, caller->address, &target))
		return STEPPED;
	/* A goroutine's stack is made up to look as if goexit had called it. */
	GoFrame go;
	if (!ends_signal_handler(caller->image, caller->address + 1))
		return image_go_frame_at(caller->image, caller->address, &go) && go.is_top
			       ? STEPPED
			       : END_BAD_UNWIND_INFO;
	caller->in_call = false;
	caller->address++;
	return STEPPED;
}

static StepResult step_in_image(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	if (is_first_frame_of_greenlet(frame) || has_just_been_cloned(frame))
		return END_ROOT;
	GoFrame go;
	if (image_go_frame_at(frame->image, frame->address, &go))
		return is_in_signal_return(frame->image, frame->address)
			       ? step_out_of_known_code(walk, frame, caller)
			       : step_out_of_go(walk, frame, &go, caller);

	Register missing = REGISTER_COUNT;
	StepResult step = step_by_cfi(walk, frame, caller, &missing);
	if (!PUSHED_BY_CALL && !frame->in_call && step != END_NO_UNWIND_INFO && step != END_ROOT &&
	    register_is_known(&frame->registers, REGISTER_FP))
		step = correct_at_edges(walk, frame, step, caller);
	if (step == END_UNKNOWN_REGISTER && missing == REGISTER_FP)
		return step_without_frame_pointer(walk, frame, caller);
	if (step == END_NO_UNWIND_INFO)
		step = step_out_of_known_code(walk, frame, caller);
	if (step == END_NO_UNWIND_INFO)
		step = step_forward(walk, frame, caller);
	return step == END_NO_UNWIND_INFO ? step_to_start_code(walk, frame, caller) : step;
}

static StepResult step_as_usual(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	StepResult step = frame->image ? step_in_image(walk, frame, caller)
				       : step_out_of_trampoline(walk, frame, caller);
	if (walk->code->trust_frame_pointers &&
	    step == (frame->image ? END_NO_UNWIND_INFO : END_UNKNOWN_CODE))
		step = step_out_of_jit_code(walk, frame, caller);
	return step;
}

StepResult step_to_caller(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	const CodeMap *code = walk->code;
	if (*walk->work > MAX_WORK_BYTES)
		return END_TOO_DEEP;
	StepResult step = NOT_ITS_FRAME;
	if (frame->is_wild)
		step = step_from_entry(walk, frame, caller);
	else if (code->step)
		step = code->step(code->engine, walk, frame, caller);
	if (step == NOT_ITS_FRAME)
		step = step_as_usual(walk, frame, caller);
	if (step == END_UNKNOWN_REGISTER && !frame->in_call &&
	    !register_is_known(&frame->registers, REGISTER_RETURN))
		return step_without_return_address(walk, frame, caller);
	if (step != STEPPED)
		return step;
	step = locate_caller(walk, caller);
	return step != STEPPED && is_first_frame_of_fiber(walk, frame, caller) ? END_ROOT : step;
}

/* A thread that has just come out of execve is in a system call, yet at its first instruction. */
static bool follows_syscall(const Cursor *leaf)
{
	return !leaf->image || image_has_code(leaf->image, leaf->address - SYSCALL_BYTES,
					      SYSCALL_CODE, SYSCALL_BYTES);
}

static void append_frame(GArray *frames, GArray *states, const Cursor *cursor)
{
	NativeFrame frame = { cursor->image, cursor->address, cursor_sp(cursor),
			      .bias = cursor->bias };
	g_array_append_val(frames, frame);
	if (states)
		g_array_append_vals(states, &(FrameState){ cursor->registers, cursor->in_call }, 1);
}

/* Not again for the caller of a frame that is left out. */
static void note_frame_address(GArray *states, const Cursor *caller)
{
	FrameState *last = states ? &g_array_index(states, FrameState, states->len - 1) : NULL;
	if (last && !last->frame_address)
		last->frame_address = cursor_sp(caller);
}

static bool is_go_wrapper(const Cursor *frame)
{
	GoFrame go;
	return frame->image && image_go_frame_at(frame->image, frame->address, &go) &&
	       go.is_wrapper;
}

bool check_unwinder(GError **error)
{
	return cfi_step_works() ||
	       fail(error, "the libunwind that is installed gives wrong frames; rebuild stackshot "
			   "against it, or use a build from `make static`");
}

StackEnd unwind(const Snapshot *snapshot, const CodeMap *code, GArray *frames)
{
	uint64_t work = 0;
	FrameWalk walk = { snapshot, code, &work };
	Cursor frame = { snapshot->registers };
	bool is_code = locate(&walk, &frame, cursor_pc(&frame));
	if (snapshot->in_syscall && follows_syscall(&frame))
		frame.address--;
	g_array_set_size(frames, 0);
	append_frame(frames, code->states, &frame);
	if (code->states && snapshot->in_syscall)
		g_array_index(code->states, FrameState, 0).registers.known &=
			~(uint64_t)CLOBBERED_BY_SYSCALL;
	if (!is_code && !is_wild_call(&walk, &frame))
		return END_UNKNOWN_CODE;

	for (int switches = 0, steps = 0;;) {
		Cursor caller = { 0 };
		walk.notes = &g_array_index(frames, NativeFrame, frames->len - 1).notes;
		StepResult step = step_to_caller(&walk, &frame, &caller);
		if (step != STEPPED)
			return step;
		if (cursor_sp(&caller) <= cursor_sp(&frame) && ++switches > MAX_STACK_SWITCHES)
			return END_BAD_UNWIND_INFO;
		if (++steps == MAX_FRAMES)
			return END_TOO_DEEP;
		note_frame_address(code->states, &caller);
		if (!is_go_wrapper(&caller))
			append_frame(frames, code->states, &caller);
		frame = caller;
	}
}
