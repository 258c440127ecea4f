/* Steps by a frame's unwind entry, with libunwind. */
#pragma once

#include "unwind/walk.h"

/* END_NO_UNWIND_INFO if there is no entry. *missing is set with END_UNKNOWN_REGISTER. */
Step step_by_cfi(const Walk *walk, const Cursor *frame, Cursor *caller, Register *missing);
