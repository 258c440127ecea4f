/* Steps out of Go functions by the frame sizes in their own table. */
#pragma once

#include "image/go_table.h"
#include "unwind/step.h"

StepResult step_out_of_go(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
			  Cursor *caller);
