/* Recognises the native frames of an interpreter's loop, also in a stripped file. */
#pragma once

#include "unwind/unwind.h"

typedef struct LoopCode LoopCode;

/* The addresses are the image's, and are those of a WalkedStack. It belongs to the image. */
const LoopCode *loop_code_of(Image *image, uint64_t loop, uint64_t restarter);

/* Whether this frame of an array of NativeFrame is a call of the loop for a new script frame. */
bool is_loop_frame(const LoopCode *code, const GArray *native_frames, size_t index);
