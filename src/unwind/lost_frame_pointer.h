/* Steps out of a frame whose unwind rule needs the frame pointer, when that is unknown. */
#pragma once

#include "unwind/step.h"

/* END_UNKNOWN_REGISTER unless the evidence allows just one answer. */
StepResult step_without_frame_pointer(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
