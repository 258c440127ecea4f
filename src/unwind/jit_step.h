/* Steps out of code that has no tables but keeps frame pointers, as a JIT compiler's can. */
#pragma once

#include "unwind/walk.h"

Step step_out_of_jit_code(const Walk *walk, const Cursor *frame, Cursor *caller);
