/* Decides where among the native frames each script frame belongs. */
#pragma once

#include "runtime/script_reader.h"

typedef struct {
	bool is_loop; /* of the interpreter */
	uint64_t sp;
	uint64_t function; /* where it starts in the process; 0 when unknown or not wanted */
} OutlineFrame;

typedef struct {
	const OutlineFrame *frames; /* leaf first */
	size_t count;
	bool is_complete;
} NativeOutline;

size_t count_native_loops(const NativeOutline *native);
size_t count_script_loops(const ScriptFrames *script);

/* For each script frame, how many native frames lie between it and the leaf. Never decreasing. */
size_t *place_script_frames(const ScriptFrames *script, const NativeOutline *native);
