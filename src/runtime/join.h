/* Puts a script's frames among the native ones, if the two stacks agree. */
#pragma once

#include "profile/location.h"
#include "runtime/frame_pool.h"
#include "runtime/native_outline.h"
#include "runtime/script_paths.h"

typedef struct {
	LoadedInterpreter *interpreter;
	FramePool *pool;
	ScriptPaths *paths;
} Joiner;

const Frame *joiner_pool_frame(const Joiner *joiner, KnownFrame *known, bool has_line);
/* `changes` is NULL unless the thread was moving. `locations` is as for runtime_interleave. The
 * outcome is counted in the interpreter's statistics. */
void joiner_join(const Joiner *joiner, const ScriptFrames *frames, const StackChanges *changes,
		 const GArray *native_frames, StackEnd end, GArray *locations);
