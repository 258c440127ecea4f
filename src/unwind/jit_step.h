/* Steps out of code that has no tables but keeps frame pointers, as a JIT compiler's can. */
#pragma once

#include "unwind/step.h"

StepResult step_out_of_jit_code(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
