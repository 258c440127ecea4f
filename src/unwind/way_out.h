/* Finds how a frame is left by following its code forward to a return. That needs no unwind table,
 * no symbol and not the function's start. */
#pragma once

#include "arch/instruction.h"
#include "image/image.h"
#include "unwind/formula.h"

typedef enum {
	WAY_UNKNOWN,
	WAY_FOUND,
	WAY_NONE, /* the code never returns */
} WayKind;

typedef struct {
	WayKind kind;
	/* The caller's, in terms of the frame's. No scratch register is known. */
	Formula registers[REGISTER_COUNT];
} WayOut;

/* For a frame that will go on at this address, perhaps when a call returns. Valid until the next
 * call for the same image. `work` is raised by what that took, in bytes of code. */
const WayOut *image_way_out(Image *image, uint64_t address, bool in_call, uint64_t *work);

/* The same for code in no file, but only if it runs straight to its return, as a trampoline does.
 */
typedef bool (*DecodeFunction)(const void *source, uint64_t address, Instruction *instruction);
WayOut straight_way_out(DecodeFunction decode, const void *source, uint64_t address, bool in_call);
