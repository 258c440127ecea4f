/* For AArch64, clang before 15 writes rules that hold only between a function's prologue and its
 * epilogue. Within those the code itself is a better guide. */
#pragma once

#include "unwind/step.h"

/* For a frame that was interrupted, and whose unwind entry has just given this result. */
StepResult correct_at_edges(const FrameWalk *walk, const Cursor *frame, StepResult step,
			    Cursor *caller);
