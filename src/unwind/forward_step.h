/* Steps out of code that has no unwind entry, by the way in which it will return. */
#pragma once

#include "unwind/step.h"

/* END_NO_UNWIND_INFO if that cannot be told. */
StepResult step_forward(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
/* For code in no file. END_UNKNOWN_CODE unless it runs straight to its return. */
StepResult step_out_of_trampoline(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
