/* Steps out of a leaf whose return address is in a register that a blocked thread does not show. */
#pragma once

#include "unwind/step.h"

/* END_UNKNOWN_REGISTER unless the evidence allows just one answer. */
StepResult step_without_return_address(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
