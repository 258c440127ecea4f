/* Recognises the bottom of a stack where no unwind entry marks it. */
#pragma once

#include "unwind/step.h"

/* Whether a caller that no call leads to was made up by whatever set up the stack. */
bool is_first_frame_of_fiber(const FrameWalk *walk, const Cursor *frame, const Cursor *caller);

/* Greenlets take turns on one stack, so what lies above this frame is left over from others. */
bool is_first_frame_of_greenlet(const Cursor *frame);

/* For a frame with no way out, such as musl's callers of main and of a thread's function.
 * END_NO_UNWIND_INFO unless the next return address on the stack is in start code. */
StepResult step_to_start_code(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
