/* Steps by a frame's unwind entry, with libunwind. */
#pragma once

#include "unwind/step.h"

/* Whether the libunwind that is installed gives the right answer for a known frame. */
bool cfi_step_works(void);

/* END_NO_UNWIND_INFO if there is no entry. *missing is set with END_UNKNOWN_REGISTER. */
StepResult step_by_cfi(const FrameWalk *walk, const Cursor *frame, Cursor *caller,
		       Register *missing);
