/* A counted program dies at its next trap once its tracer is gone. So the process that the user
 * started, and may kill, only stands in for a child that does the tracing. Losing its stand-in
 * is a SIGTERM to that child, which then restores the program. */
#pragma once

#include "base/base.h"

/* After prepare_to_sample. Gives 0 in the child, its pid in the stand-in, and -1 on failure. */
pid_t fork_tracer(GError **error);
/* Passes signals on until the child has ended, and returns its exit status. */
int stand_in_for(pid_t tracer);
