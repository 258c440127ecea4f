/* Steps out of code that has no unwind entry, by the way in which it will return. */
#pragma once

#include "unwind/step.h"
#include "unwind/way_out.h"

/* Both give END_NO_UNWIND_INFO if the way is not known, or leads to no caller. */
StepResult step_by_way_out(const FrameWalk *walk, const Cursor *frame, const WayOut *way,
			   Cursor *caller);
StepResult step_forward(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
/* For code in no file. END_UNKNOWN_CODE unless it runs straight to its return. */
StepResult step_out_of_trampoline(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
