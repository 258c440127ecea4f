/* Makes a frame of a name in a perf map. */
#pragma once

#include "runtime/frame_pool.h"

/* V8's, as in a program other than Node, also give a file, and the line on which the function
 * begins. */
const Frame *jit_frame_named(FramePool *pool, const char *name);
