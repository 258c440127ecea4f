#include "unwind/known_code.h"

#include <signal.h>
#include <sys/ucontext.h>

#include "image/plt.h"

/* mov x8, #SYS_rt_sigreturn; svc #0 */
#define SIGNAL_RETURN "\x68\x11\x80\xd2" SYSCALL_CODE
/* ldp x1, x0, [sp], #16; blr x1; mov x8, #SYS_exit; svc #0 */
#define MUSL_THREAD_START "\xe1\x03\xc1\xa8\x20\0\x3f\xd6\xa8\x0b\x80\xd2" SYSCALL_CODE

bool is_in_signal_return(Image *image, uint64_t address)
{
	return is_within(image, address, SIGNAL_RETURN, sizeof SIGNAL_RETURN - 1);
}

bool begins_signal_return(Image *image, uint64_t address)
{
	return image_has_code(image, address, SIGNAL_RETURN, sizeof SIGNAL_RETURN - 1);
}

uint64_t signal_context_offset(Register which)
{
	return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) +
	       (uint64_t)which * WORD_BYTES;
}

bool starts_thread_of_musl(Image *image, uint64_t address)
{
	return is_within(image, address, MUSL_THREAD_START, sizeof MUSL_THREAD_START - 1);
}

/* Perhaps a landing pad; then mov x0, x19; cbnz x0, setcontext */
bool ends_context(Image *image, uint64_t address)
{
	for (uint64_t at = address; at <= address + sizeof(uint32_t); at += sizeof(uint32_t)) {
		const uint8_t *code = image_bytes(image, at, 2 * sizeof(uint32_t));
		if (code && instruction_word(code) == 0xaa1303e0 &&
		    (instruction_word(code + sizeof(uint32_t)) & 0xff00001f) == 0xb5000000)
			return true;
	}
	return false;
}

/* cmp x0, #0, as in glibc; cmp x0, xzr, as in Go; or cbz x0. A vfork tests for an error instead. */
static bool tests_for_child(uint32_t word)
{
	return word == 0xf100001f || word == 0xeb1f001f || (word & 0xff00001f) == 0xb4000000;
}

bool has_just_been_cloned(const Cursor *frame)
{
	const uint64_t *values = frame->registers.values;
	bool has_own_stack = values[REGISTER_X8] == SYS_clone3 ||
			     (values[REGISTER_X8] == SYS_clone && values[REGISTER_X1]);
	if (frame->in_call || !register_is_known(&frame->registers, REGISTER_X8) ||
	    !has_own_stack || values[REGISTER_X0])
		return false;
	for (int back = 1; back <= 2; back++) {
		uint64_t call = cursor_pc(frame) - frame->bias - back * sizeof(uint32_t);
		const uint8_t *code = image_bytes(frame->image, call, 2 * sizeof(uint32_t));
		if (code && memcmp(code, SYSCALL_CODE, sizeof(uint32_t)) == 0)
			return tests_for_child(instruction_word(code + sizeof(uint32_t)));
	}
	return false;
}

/* No linker writes unwind entries for the PLT. A file that was read from memory has no sections,
 * so stubs are also known by their shape. */
StepResult step_out_of_stub(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	enum { HEADER_PUSH_BYTES = 16, LONGEST_STUB = 5 };
	static const char push[] = "\xf0\x7b\xbf\xa9"; /* stp x16, x30, [sp, #-16]! */
	bool is_stub = image_has_code(frame->image, frame->address, push, sizeof push - 1);
	for (int back = 0; back < LONGEST_STUB && !is_stub; back++) {
		Instruction first;
		uint64_t start = frame->address - back * sizeof(uint32_t);
		if (!decode_in_image(frame->image, start, &first) || first.flow != FLOW_JUMP)
			continue;
		if (first.memory_operand &&
		    image_has_code(frame->image, start - sizeof(uint32_t), push, sizeof push - 1))
			return step_by_link(frame, HEADER_PUSH_BYTES, caller);
		is_stub = first.memory_operand;
		if (back)
			break;
	}
	Range stub;
	const char *target;
	is_stub = is_stub || image_plt_stub_at(frame->image, frame->address, &stub, &target);
	return is_stub ? step_by_link(frame, 0, caller) : END_NO_UNWIND_INFO;
}
