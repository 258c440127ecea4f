/* Reduces a native stack to what script frames are placed by and checked against. */
#pragma once

#include "runtime/loaded_interpreter.h"
#include "runtime/placement.h"
#include "unwind/unwind.h"

/* `image` is NULL for code in no file. */
bool has_frame_in(const GArray *native_frames, const Image *image);
/* Going by the native frames alone. It may be, even if they do not show it. */
bool is_running_script(const LoadedInterpreter *interpreter, const GArray *native_frames);

/* One for each NativeFrame. */
OutlineFrame *outline_native_frames(const LoadedInterpreter *interpreter,
				    const ScriptFrames *script, const GArray *native_frames);

/* Which words of a thread's stack differ by now from a snapshot of it, which must outlive this. */
typedef struct StackChanges StackChanges;

StackChanges *stack_changes_since(const Snapshot *snapshot, AddressSpace *space);

/* Whether a script stack that was read some time after the native one can be joined to it: they
 * have the same calls of the loop, and the thread has not returned from the innermost of them, nor
 * from any native code outside the interpreter. */
bool stacks_fit(const LoadedInterpreter *interpreter, const ScriptFrames *script,
		const GArray *native_frames, const NativeOutline *native,
		const StackChanges *changes);
