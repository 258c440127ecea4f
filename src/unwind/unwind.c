#include "unwind/unwind.h"

#include "unwind/address_facts.h"
#include "unwind/cfi_step.h"
#include "unwind/go_step.h"
#include "unwind/jit_step.h"
#include "unwind/known_code.h"
#include "unwind/lost_frame_pointer.h"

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

/* The kernel, not a call, put this return address on the stack. */
static bool is_signal_trampoline(const Cursor *cursor)
{
	const AddressFacts *facts = address_facts(cursor->image, cursor->address);
	return (facts->has_entry && facts->entry.is_signal_trampoline) ||
	       is_in_signal_return(cursor->image, cursor->address + 1);
}

/* Finds the code of a caller whose registers are set, and checks that a call leads there. */
static StepResult locate_caller(const FrameWalk *walk, Cursor *caller)
{
	if (!cursor_pc(caller) || !locate(walk, caller, cursor_pc(caller) - caller->in_call))
		return END_UNKNOWN_CODE;
	uint64_t target;
	if (!caller->in_call || !caller->image ||
	    address_ends_call(caller->image, caller->address, &target))
		return STEPPED;
	/* A goroutine's stack is made up to look as if goexit had called it. */
	GoFrame go;
	if (!is_signal_trampoline(caller))
		return image_go_frame_at(caller->image, caller->address, &go) && go.is_top
			       ? STEPPED
			       : END_BAD_UNWIND_INFO;
	caller->in_call = false;
	caller->address++;
	return STEPPED;
}

static StepResult step_in_image(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	GoFrame go;
	if (image_go_frame_at(frame->image, frame->address, &go))
		return is_in_signal_return(frame->image, frame->address)
			       ? step_out_of_known_code(walk, frame, caller)
			       : step_out_of_go(walk, frame, &go, caller);

	Register missing = REGISTER_COUNT;
	StepResult step = step_by_cfi(walk, frame, caller, &missing);
	if (step == END_UNKNOWN_REGISTER && missing == REGISTER_FP)
		return step_without_frame_pointer(walk, frame, caller);
	return step == END_NO_UNWIND_INFO ? step_out_of_known_code(walk, frame, caller) : step;
}

StepResult step_to_caller(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	if (*walk->work > MAX_WORK_BYTES)
		return END_TOO_DEEP;
	StepResult step = frame->image ? step_in_image(walk, frame, caller) : END_UNKNOWN_CODE;
	if (walk->code->trust_frame_pointers && (step == END_NO_UNWIND_INFO || !frame->image))
		step = step_out_of_jit_code(walk, frame, caller);
	return step == STEPPED ? locate_caller(walk, caller) : step;
}

/* A thread that has just come out of execve is in a system call, yet at its first instruction. */
static bool follows_syscall(const Cursor *leaf)
{
	return !leaf->image || image_has_code(leaf->image, leaf->address - 2, "\x0f\x05", 2);
}

static void append_frame(GArray *frames, const Cursor *cursor)
{
	NativeFrame frame = { cursor->image, cursor->address, cursor_sp(cursor) };
	g_array_append_val(frames, frame);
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
	append_frame(frames, &frame);
	if (!is_code)
		return END_UNKNOWN_CODE;

	for (int switches = 0;;) {
		Cursor caller = { 0 };
		StepResult step = step_to_caller(&walk, &frame, &caller);
		if (step != STEPPED)
			return step;
		if (cursor_sp(&caller) <= cursor_sp(&frame) && ++switches > MAX_STACK_SWITCHES)
			return END_BAD_UNWIND_INFO;
		if (frames->len == MAX_FRAMES)
			return END_TOO_DEEP;
		append_frame(frames, &caller);
		frame = caller;
	}
}
