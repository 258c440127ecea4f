/* Steps out of HotSpot's frames. Compiled code uses the frame pointer as any other register, but
 * has frames of a known size. A leaf may not have built its frame, so each answer is checked. */
#include "runtime/java/java.h"

#include "unwind/jit_step.h"

/* Of an interpreted frame, in bytes below its frame pointer */
enum { SENDER_SP = 8, LAST_SP = 16, METHOD = 24, POSITION = 64, POSITION_IN_JDK_8 = 56 };
enum { MOST_INSTRUCTIONS = 100, MOST_ARGUMENT_BYTES = 4096, MOST_PUSHED_BY_STUB = 8 };

static uint64_t register_or_0(const Cursor *frame, Register which)
{
	return register_is_known(&frame->registers, which) ? frame->registers.values[which] : 0;
}

static uint64_t stack_word(const FrameWalk *walk, uint64_t address)
{
	uint64_t word = 0;
	read_stack_word(walk, address, &word);
	return word;
}

/* A call of a Java method always has a record, and one of a stub need not. */
static bool could_return_to(const Java *java, const FrameWalk *walk, uint64_t pc, bool from_method)
{
	Blob blob = blob_at(java, pc);
	bool is_exact = false;
	if (blob.kind == BLOB_METHOD)
		scope_near(java, &blob, pc, &is_exact);
	if (blob.kind == BLOB_METHOD && (is_exact || is_deopt_handler(java, &blob, pc)))
		return true;
	if (!blob.kind || (blob.kind == BLOB_METHOD && from_method))
		return false;
	return blob.kind == BLOB_INTERPRETER || follows_live_call(walk->code, pc);
}

/* The frame pointer is saved just below the return address, unless it is still the caller's. */
static StepResult leave_by_slot(const Java *java, const FrameWalk *walk, const Cursor *frame,
				uint64_t slot, bool has_saved_fp, bool from_method, Cursor *caller)
{
	StepResult step = step_through_slot(walk, frame, slot, caller);
	if (step != STEPPED)
		return step;
	if (has_saved_fp)
		register_set(&caller->registers, REGISTER_FP, stack_word(walk, slot - WORD_BYTES));
	return slot >= cursor_sp(frame) &&
			       could_return_to(java, walk, cursor_pc(caller), from_method)
		       ? STEPPED
		       : END_BAD_UNWIND_INFO;
}

static StepResult leave_by_size(const Java *java, const FrameWalk *walk, const Cursor *frame,
				const Blob *blob, Cursor *caller)
{
	if (!blob->frame_bytes)
		return END_NO_UNWIND_INFO;
	return leave_by_slot(java, walk, frame, cursor_sp(frame) + blob->frame_bytes - WORD_BYTES,
			     true, blob->kind != BLOB_STUB, caller);
}

static StepResult leave_by_frame_pointer(const Java *java, const FrameWalk *walk,
					 const Cursor *frame, bool from_method, Cursor *caller)
{
	if (!register_is_known(&frame->registers, REGISTER_FP))
		return END_UNKNOWN_REGISTER;
	uint64_t fp = frame->registers.values[REGISTER_FP];
	if (fp < cursor_sp(frame) || fp % WORD_BYTES)
		return END_BAD_UNWIND_INFO;
	return leave_by_slot(java, walk, frame, fp + WORD_BYTES, true, from_method, caller);
}

/* For a guess: whether the step after it holds too. */
static bool goes_on(void *java, const FrameWalk *walk, const Cursor *caller)
{
	FrameWalk trial = *walk;
	trial.notes = &(FrameNotes){ 0 };
	trial.is_checking = true;
	return walk->is_checking || java_step(java, &trial, caller, &(Cursor){ 0 }) == STEPPED;
}

static bool saves_frame_pointer(const Instruction *instruction)
{
	return g_str_equal(instruction->mnemonic, "mov") &&
	       matches_wildcards("qword ptr [rsp*], rbp", instruction->operands);
}

/* At its next call the frame is whole, and where the code returns or jumps away it is gone. */
static uint64_t find_return_slot(const Java *java, const Cursor *leaf, const Blob *blob,
				 bool *has_saved_fp)
{
	uint64_t pc = cursor_pc(leaf), sp = cursor_sp(leaf), slot = 0;
	bool is_in_prologue =
		     (int64_t)(pc - blob->code) < (int16_t)GET(java, blob->address, frame_complete),
	     will_save_fp = false;
	for (int i = 0; i < MOST_INSTRUCTIONS && !slot; i++) {
		uint8_t bytes[MAX_INSTRUCTION_BYTES];
		Instruction next;
		if (!instruction_decode(bytes,
					memory_read_some(java->memory, pc, bytes, sizeof bytes), pc,
					&next) ||
		    next.flow == FLOW_CALL || next.flow == FLOW_TRAP ||
		    (next.flow == FLOW_JUMP && !next.target) ||
		    next.stack_effect == STACK_UNKNOWN ||
		    next.stack_effect == STACK_FROM_FRAME_POINTER)
			break;
		will_save_fp |= is_in_prologue && saves_frame_pointer(&next);
		pc = next.flow == FLOW_JUMP ? next.target : pc + next.size;
		if (next.flow == FLOW_RETURN || pc < blob->code || pc >= blob->end)
			slot = sp;
		else if (next.stack_effect == STACK_MOVED)
			sp += next.stack_delta;
	}
	slot = slot ?: sp + blob->frame_bytes - WORD_BYTES;
	*has_saved_fp = slot > cursor_sp(leaf) && !will_save_fp;
	return slot;
}

static StepResult step_out_of_method(Java *java, const FrameWalk *walk, const Cursor *frame,
				     const Blob *blob, Cursor *caller)
{
	uint64_t pc = cursor_pc(frame);
	if (blob->kind == BLOB_METHOD && frame->in_call && is_deopt_handler(java, blob, pc))
		pc = stack_word(walk, cursor_sp(frame) + GET(java, blob->address, original_pc));
	*walk->notes = (FrameNotes){ JAVA_COMPILED, { blob->address, pc, frame->in_call } };
	/* The stubs at its end run on behalf of a call that it has made. */
	if (blob->kind == BLOB_METHOD && !frame->in_call &&
	    pc >= blob->address + GET(java, blob->address, stub_offset))
		*walk->notes = (FrameNotes){ JAVA_STUB };
	bool has_saved_fp;
	if (!frame->in_call) {
		uint64_t slot = find_return_slot(java, frame, blob, &has_saved_fp);
		if (leave_by_slot(java, walk, frame, slot, has_saved_fp, true, caller) == STEPPED)
			return STEPPED;
	}
	StepResult step = leave_by_size(java, walk, frame, blob, caller);
	if (step != STEPPED && blob->kind == BLOB_NATIVE_METHOD)
		step = leave_by_frame_pointer(java, walk, frame, true, caller);
	return step != STEPPED || frame->in_call || goes_on(java, walk, caller)
		       ? step
		       : END_BAD_UNWIND_INFO;
}

/* Between two frames, a return address and the caller's sp pass through registers. */
static bool leave_between_frames(Java *java, const FrameWalk *walk, const Cursor *leaf,
				 Register holds_sp, Register holds_pc, Cursor *caller)
{
	uint64_t sp = register_or_0(leaf, holds_sp);
	uint64_t pcs[] = { register_or_0(leaf, holds_pc), stack_word(walk, cursor_sp(leaf)) };
	for (size_t i = 0; i < G_N_ELEMENTS(pcs) && sp % WORD_BYTES == 0 &&
			   sp - cursor_sp(leaf) <= MOST_ARGUMENT_BYTES;
	     i++) {
		*caller = (Cursor){ leaf->registers, .in_call = true };
		caller->registers.known &= 1u << REGISTER_FP;
		register_set(&caller->registers, REGISTER_PC, pcs[i]);
		register_set(&caller->registers, REGISTER_SP, sp);
		if (could_return_to(java, walk, pcs[i], true) && goes_on(java, walk, caller))
			return true;
	}
	return false;
}

/* A frame notes its sp for as long as it is in a call, so a leaf whose frame has one is on its way
 * into a callee or back, and there may be compiled frames in between. */
static bool is_in_own_frame(const FrameWalk *walk, const Cursor *leaf, uint64_t fp)
{
	uint64_t last_sp = stack_word(walk, fp - LAST_SP);
	/* From JDK 22 it is in words from the frame pointer. */
	if ((int64_t)last_sp < 0)
		last_sp = fp + last_sp * WORD_BYTES;
	return !last_sp || cursor_sp(leaf) + 2 * WORD_BYTES >= last_sp;
}

static StepResult step_out_of_interpreter(Java *java, const FrameWalk *walk, const Cursor *frame,
					  const Blob *blob, Cursor *caller)
{
	*walk->notes = (FrameNotes){ JAVA_STUB, { blob->code } };
	uint64_t fp = register_or_0(frame, REGISTER_FP), sp = cursor_sp(frame);
	uint64_t position = java->major == 8 ? POSITION_IN_JDK_8 : POSITION;
	bool is_whole = fp - position >= sp;
	if (!frame->in_call && (is_whole || fp < sp)) {
		if (leave_between_frames(java, walk, frame, REGISTER_R13, REGISTER_RAX, caller))
			return STEPPED;
		if (fp < sp || !is_in_own_frame(walk, frame, fp))
			return leave_between_frames(java, walk, frame, REGISTER_RBX, REGISTER_R13,
						    caller)
				       ? STEPPED
				       : END_BAD_UNWIND_INFO;
	}
	StepResult step = leave_by_frame_pointer(java, walk, frame, true, caller);
	if (step != STEPPED)
		return step;
	if (is_whole)
		*walk->notes =
			(FrameNotes){ JAVA_INTERPRETED,
				      { stack_word(walk, fp - METHOD),
					stack_word(walk, fp - position),
					frame->in_call ? 0 : register_or_0(frame, REGISTER_R13) } };
	/* The callee's variables have been put in between. */
	uint64_t sender_sp =
		fp > sp ? stack_word(walk, fp - SENDER_SP) : register_or_0(frame, REGISTER_R13);
	register_set(&caller->registers, REGISTER_SP, sender_sp);
	return sender_sp > fp ? STEPPED : END_BAD_UNWIND_INFO;
}

/* The VM calls some itself. C1 pushes the arguments of others, so its frame is then not the usual
 * size. */
static bool is_caller_of_stub(Java *java, const FrameWalk *walk, Cursor *caller)
{
	Blob blob = blob_at(java, cursor_pc(caller));
	if (!blob.kind)
		return is_return_address(walk, cursor_pc(caller));
	if (!could_return_to(java, walk, cursor_pc(caller), false))
		return false;
	if (goes_on(java, walk, caller))
		return true;
	caller->in_call = false;
	return blob.kind == BLOB_METHOD && goes_on(java, walk, caller);
}

/* The barrier at a method's entry has one more word above its frame. */
static bool leave_barrier(Java *java, const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	uint64_t fp = register_or_0(frame, REGISTER_FP);
	return fp && stack_word(walk, fp + WORD_BYTES) == UINT64_MAX &&
	       leave_by_slot(java, walk, frame, fp + 2 * WORD_BYTES, false, false, caller) ==
		       STEPPED &&
	       goes_on(java, walk, caller);
}

/* While it has the VM patch its caller, it keeps its sp in a register. */
static bool leave_adapter(Java *java, const FrameWalk *walk, const Cursor *frame, const Blob *blob,
			  Cursor *caller)
{
	return frame->in_call && g_str_has_prefix(blob->name, "I2C") &&
	       leave_by_slot(java, walk, frame, register_or_0(frame, REGISTER_R13), false, true,
			     caller) == STEPPED &&
	       goes_on(java, walk, caller);
}

/* A thread that waits for a page shows no frame pointer. Such a stub, which copies or sums, has
 * pushed the caller's and a few registers, so nothing stale lies below its return address. */
static bool leave_faulting_stub(Java *java, const FrameWalk *walk, const Cursor *leaf,
				Cursor *caller)
{
	for (uint64_t i = 1;
	     i <= MOST_PUSHED_BY_STUB && !register_is_known(&leaf->registers, REGISTER_FP); i++) {
		uint64_t slot = cursor_sp(leaf) + i * WORD_BYTES;
		if (step_through_slot(walk, leaf, slot, caller) != STEPPED)
			return false;
		register_set(&caller->registers, REGISTER_FP, stack_word(walk, slot - WORD_BYTES));
		if (is_caller_of_stub(java, walk, caller))
			return true;
	}
	return false;
}

static bool leave_stub_at_leaf(Java *java, const FrameWalk *walk, const Cursor *leaf,
			       const Blob *blob, Cursor *caller)
{
	static const char *const frameless[] = { "vtable chunks", "InlineCacheBuffer", "*dapters",
						 NULL };
	if (!matches_any(frameless, blob->name))
		return (step_out_of_jit_code(walk, leaf, caller) == STEPPED &&
			is_caller_of_stub(java, walk, caller)) ||
		       leave_faulting_stub(java, walk, leaf, caller);
	return (g_str_has_prefix(blob->name, "I2C") &&
		leave_between_frames(java, walk, leaf, REGISTER_R13, REGISTER_RAX, caller)) ||
	       (leave_by_slot(java, walk, leaf, cursor_sp(leaf), false, true, caller) == STEPPED &&
		goes_on(java, walk, caller));
}

/* A thread that is stopped for a safepoint as it returns has already taken its frame down. */
static bool leave_safepoint(const Java *java, const FrameWalk *walk, const Cursor *frame,
			    const Blob *blob, Cursor *caller)
{
	if (!strstr(blob->name, "afepoint") || !frame->in_call)
		return false;
	StepResult step = leave_by_size(java, walk, frame, blob, caller);
	caller->in_call = step == STEPPED && could_return_to(java, walk, cursor_pc(caller), true);
	return step != END_UNREADABLE_STACK && step != END_NO_UNWIND_INFO &&
	       blob_at(java, cursor_pc(caller)).kind == BLOB_METHOD;
}

static StepResult step_out_of_stub(Java *java, const FrameWalk *walk, const Cursor *frame,
				   const Blob *blob, Cursor *caller)
{
	if (frame->in_call && cursor_pc(frame) == GET(java, 0, call_stub_return)) {
		walk->notes->kind = JAVA_CALL_FROM_C;
		return step_by_frame_pointer(walk, frame, caller);
	}
	*walk->notes = (FrameNotes){ JAVA_STUB, { blob->code } };
	if (leave_safepoint(java, walk, frame, blob, caller) ||
	    (!frame->in_call && leave_stub_at_leaf(java, walk, frame, blob, caller)))
		return STEPPED;
	if (leave_by_size(java, walk, frame, blob, caller) == STEPPED &&
	    goes_on(java, walk, caller))
		return STEPPED;
	if (leave_barrier(java, walk, frame, caller) ||
	    leave_adapter(java, walk, frame, blob, caller))
		return STEPPED;
	StepResult step = frame->in_call ? leave_by_frame_pointer(java, walk, frame, false, caller)
					 : END_NO_UNWIND_INFO;
	return step != STEPPED || goes_on(java, walk, caller) ? step : END_NO_UNWIND_INFO;
}

StepResult java_step(void *state, const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	Java *java = state;
	Blob blob = frame->image ? (Blob){ BLOB_NONE } : blob_at(java, cursor_pc(frame));
	*walk->work += MAX_INSTRUCTION_BYTES;
	if (*walk->work > MAX_WORK_BYTES || memory_is_exhausted(java->memory))
		return END_TOO_DEEP;
	switch (blob.kind) {
	case BLOB_NONE:
		return NOT_ITS_FRAME;
	case BLOB_INTERPRETER:
		return step_out_of_interpreter(java, walk, frame, &blob, caller);
	case BLOB_STUB:
		return step_out_of_stub(java, walk, frame, &blob, caller);
	default:
		return step_out_of_method(java, walk, frame, &blob, caller);
	}
}
