/* From a thread's registers to a recorded stack, in three steps, of which only the second needs
 * the thread to stand still. */
#pragma once

#include "record/sampler.h"

typedef struct {
	WatchedThread *thread;
	Snapshot snapshot;
	ScriptStack *script;
	GArray *frames; /* of NativeFrame; NULL until it is walked */
	StackEnd end;
	uint32_t generation; /* of the maps when the script was read */
	bool has_refreshed, may_retry_live;
} Walk;

void walk_clear(Walk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

/* Does the slow things beforehand. Returns whether the process runs scripts. */
bool walk_prepare(WatchedThread *thread);

/* Copies what goes with the snapshot's registers. `read_live` is used only for a thread whose stack
 * a copy has failed to hold. */
void walk_copy(Walk *walk, GByteArray *buffer, ReadFunction read_live, void *live_source);
/* In place of walk_copy, for a snapshot that a perf event took. */
void walk_adopt(Walk *walk);

/* NULL if the sample should be taken again, because the code has changed under it or the copy was
 * too small. */
RawStack *walk_finish(Walk *walk);
