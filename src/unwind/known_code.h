/* Code that has no unwind entry, but that toolchains always write the same way. */
#pragma once

#include "unwind/step.h"

/* Whether the kernel, not a call, puts this return address on a stack. */
bool ends_signal_handler(Image *image, uint64_t return_address);
/* Where a program begins, or a thread of musl's. */
bool is_start_code(Image *image, uint64_t address);
/* Whether the address lies in this very sequence of bytes. */
bool is_within(Image *image, uint64_t address, const char *code, size_t size);

/* Entry points, PLT stubs, clone and the return from a signal handler. For anything else,
 * END_NO_UNWIND_INFO. */
StepResult step_out_of_known_code(const FrameWalk *walk, const Cursor *frame, Cursor *caller);

/* The rest is in a file for each machine. */

bool is_in_signal_return(Image *image, uint64_t address);
bool begins_signal_return(Image *image, uint64_t address);
/* Where the kernel has saved a register, from the sp with which the handler returns. */
uint64_t signal_context_offset(Register which);
bool starts_thread_of_musl(Image *image, uint64_t address);
/* Where the function of a makecontext returns to, if that cannot be seen never to return. */
bool ends_context(Image *image, uint64_t address);
/* Whether it is a new thread, which the unwind entry around it takes for its parent. */
bool has_just_been_cloned(const Cursor *frame);
/* For a leaf. END_NO_UNWIND_INFO if it is in no stub. */
StepResult step_out_of_stub(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
