/* Steps by a frame's unwind entry, with libunwind. */
#pragma once

#include "unwind/step.h"

/* END_NO_UNWIND_INFO if there is no entry. *missing is set with END_UNKNOWN_REGISTER. */
StepResult step_by_cfi(const FrameWalk *walk, const Cursor *frame, Cursor *caller,
		       Register *missing);
