/* From a thread's registers to a recorded stack, in three steps, of which only the second needs
 * the thread to stand still. */
#pragma once

#include "capture/stack_copy.h"
#include "record/parts.h"
#include "runtime/runtime.h"

/* Reused for every sample of a run */
typedef struct {
	GByteArray *stack;
	GArray *locations;
} WalkBuffers;

void walk_buffers_init(WalkBuffers *buffers);
void walk_buffers_clear(WalkBuffers *buffers);

/* What earlier walks of a thread have shown, in one program */
typedef struct {
	uint32_t program;
	uint64_t thread_pointer;
	StackExtent extent;
	bool had_script_frames;
	int64_t named_ns; /* when its script was last asked for its name */
	int live_walks_left; /* after a copy did not hold its stack */
} Walking;

typedef struct Walk {
	WatchedThread *thread;
	bool is_only_chance; /* so what the copy lacks is read live */
	Snapshot snapshot;
	ScriptStack *script;
	char *path; /* that its system call was given */
	GArray *frames; /* of NativeFrame; NULL until it is walked */
	GArray *states; /* of FrameState, if values are wanted */
	GPtrArray *values; /* a ValueSet or NULL for each frame, once they are read */
	bool values_lack_registers;
	StackEnd end;
	uint32_t generation; /* of the maps when the script was read */
	bool has_refreshed, may_retry_live;
} Walk;

void walk_clear(Walk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

/* Does the slow things beforehand. */
void walk_prepare(WatchedThread *thread);
/* Just before a pause, so that the copy finds warm caches. */
void walk_rehearse(WatchedThread *thread);

/* Copies what goes with the snapshot's registers. `read_live` is used only for a thread whose stack
 * a copy has failed to hold. */
void walk_copy(Walk *walk, GByteArray *buffer, ReadFunction read_live, void *live_source);
/* In place of walk_copy, for a snapshot that a perf event took. */
void walk_adopt(Walk *walk);

/* NULL if the sample should be taken again, because the code has changed under it or the copy was
 * too small. */
RawStack *walk_finish(Walk *walk);
