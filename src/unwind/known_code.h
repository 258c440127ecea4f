/* Code that has no unwind entry, but that toolchains always write the same way. */
#pragma once

#include "unwind/step.h"

bool is_in_signal_return(Image *image, uint64_t address);
/* Whether the kernel, not a call, puts this return address on a stack. */
bool ends_signal_handler(Image *image, uint64_t return_address);
/* Where a program begins, or a thread of musl's. */
bool is_start_code(Image *image, uint64_t address);

/* Entry points, PLT stubs, clone and musl's return from a signal handler. For anything else,
 * END_NO_UNWIND_INFO. */
StepResult step_out_of_known_code(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
