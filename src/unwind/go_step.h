/* Steps out of Go functions by the frame sizes in their own table. */
#pragma once

#include "image/go_table.h"
#include "unwind/step.h"

StepResult step_out_of_go(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
			  Cursor *caller);
bool go_is_caller_of(const Cursor *frame, const GoFrame *go, const Cursor *caller);

/* These two are in a file for each machine. */
StepResult go_step_by_frame_size(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
				 Cursor *caller);
/* From the thread's system stack back to the goroutine's. */
StepResult go_step_across_stacks(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
				 Cursor *caller);
