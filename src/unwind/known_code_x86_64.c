#include "unwind/known_code.h"

#include <sys/ucontext.h>

#include "image/plt.h"

enum { MAX_BYTES_AFTER_CLONE = 16, PLT_STUB_BYTES = 16 };

#define HAS_CODE(image, address, bytes) image_has_code(image, address, bytes, sizeof(bytes) - 1)

/* mov $SYS_rt_sigreturn, %rax; syscall */
#define SIGNAL_RETURN "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"
/* mov $SYS_clone or $SYS_clone3, %eax; syscall */
#define CLONE "\xb8\x38\0\0\0\x0f\x05"
#define CLONE3 "\xb8\xb3\x01\0\0\x0f\x05"
/* musl's: syscall; test %eax, %eax; jnz to the parent's ret */
#define MUSL_CLONE "\x0f\x05\x85\xc0\x75\x0f"
/* and then, in the child: xor %ebp, %ebp; pop %rdi; call *%r9; and the system call exit */
#define MUSL_THREAD_START "\x31\xed\x5f\x41\xff\xd1\x89\xc7\x31\xc0\xb0\x3c\x0f\x05"
/* push of a GOT slot */
#define PLT_HEADER "\xff\x35"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define END_BRANCH "\xf3\x0f\x1e\xfa"

bool is_in_signal_return(Image *image, uint64_t address)
{
	return is_within(image, address, SIGNAL_RETURN, sizeof SIGNAL_RETURN - 1);
}

bool begins_signal_return(Image *image, uint64_t address)
{
	return HAS_CODE(image, address, SIGNAL_RETURN);
}

uint64_t signal_context_offset(Register which)
{
	static const size_t slots[REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	return offsetof(ucontext_t, uc_mcontext.gregs) + slots[which] * WORD_BYTES;
}

bool starts_thread_of_musl(Image *image, uint64_t address)
{
	return is_within(image, address, MUSL_THREAD_START, sizeof MUSL_THREAD_START - 1);
}

bool ends_context(Image *image, uint64_t address)
{
	return false;
}

/* There is no entry around it. */
bool has_just_been_cloned(const Cursor *frame)
{
	return false;
}

/* glibc ends the unwind entry before this call, as parent and child return from it differently. */
static bool is_around_clone(Image *image, uint64_t address)
{
	for (uint64_t back = 0; back <= MAX_BYTES_AFTER_CLONE; back++)
		if (HAS_CODE(image, address - back, CLONE) ||
		    HAS_CODE(image, address - back, CLONE3))
			return true;
	return is_within(image, address, MUSL_CLONE, sizeof MUSL_CLONE - 1);
}

/* For a file that has no sections, as when it was read from memory. */
static bool has_shape_of_stub(Image *image, uint64_t stub)
{
	if (HAS_CODE(image, stub, PLT_HEADER))
		return HAS_CODE(image, stub + 6, JUMP_THROUGH_SLOT);
	if (HAS_CODE(image, stub, END_BRANCH)) /* then a push, and a jump to the header */
		return HAS_CODE(image, stub + 4, JUMP_THROUGH_SLOT) ||
		       (HAS_CODE(image, stub + 4, "\x68") && HAS_CODE(image, stub + 9, "\xe9"));
	return HAS_CODE(image, stub, JUMP_THROUGH_SLOT) && HAS_CODE(image, stub + 6, "\x68") &&
	       HAS_CODE(image, stub + 11, "\xe9");
}

/* lld writes no unwind entries for its stubs, nor does any linker in a static program. */
static bool find_words_pushed_in_plt(Image *image, uint64_t address, uint64_t *words)
{
	uint64_t stub = address - address % PLT_STUB_BYTES;
	Instruction next;
	if (!(image_is_in_plt(image, address) || has_shape_of_stub(image, stub)) ||
	    !decode_in_image(image, address, &next))
		return false;
	if (HAS_CODE(image, stub, PLT_HEADER))
		*words = address == stub ? 1 : 2;
	else
		*words = next.flow == FLOW_JUMP && next.target;
	return true;
}

/* Unlike a function, these stubs leave every register as their caller had it. */
static StepResult step_past_words(const FrameWalk *walk, const Cursor *frame, uint64_t words,
				  Cursor *caller)
{
	StepResult step =
		step_through_slot(walk, frame, cursor_sp(frame) + words * WORD_BYTES, caller);
	caller->registers.known |= frame->registers.known;
	return step;
}

StepResult step_out_of_stub(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	Image *image = frame->image;
	if (is_around_clone(image, frame->address)) {
		bool is_child = register_is_known(&frame->registers, REGISTER_RAX) &&
				frame->registers.values[REGISTER_RAX] == 0;
		return is_child ? END_ROOT : step_past_words(walk, frame, 0, caller);
	}
	uint64_t words;
	if (find_words_pushed_in_plt(image, frame->address, &words))
		return step_past_words(walk, frame, words, caller);
	return END_NO_UNWIND_INFO;
}
