/* Reads a thread's script frames, doing as little as it can while the thread is held.
 *
 * A frame is named at once unless its key has had the same name several times before. Then the
 * name is taken on trust, and checked after the thread has resumed. A key whose name ever changes,
 * because its objects were freed and their addresses reused, is not trusted again. */
#pragma once

#include "process/address_space.h"
#include "runtime/interpreter.h"

/* Counted references, so that the cache can be emptied at any time. */
typedef struct {
	FrameKey key;
	char *function, *file;
	uint32_t line;
	uint64_t native_function;
	const Frame *pooled, *pooled_without_line; /* left to the caller */

	bool is_unstable;
	uint32_t confirmations;
	uint64_t checked_in_look;
} KnownFrame;

typedef struct {
	KnownFrame *known; /* NULL for a frame that is not shown */
	bool is_on_trust;
	bool starts_loop;
	uint64_t loop_stack_address, address;
	ValueSet *values; /* may be NULL */
} ScriptFrame;

typedef struct {
	WalkResult result;
	uint64_t loop_code, loop_restarter, root_object;
	size_t count;
	bool is_presumed;
	ScriptFrame frames[]; /* leaf first */
} ScriptFrames;

void script_frames_free(ScriptFrames *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptFrames, script_frames_free)

typedef struct ScriptReader ScriptReader;

/* `host` must outlive the reader, which begins each look at its memory with `read`. */
ScriptReader *script_reader_new(const Reader *language, const Host *host, ReadFunction read,
				void *source);
void script_reader_free(ScriptReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptReader, script_reader_free)

/* May be tried again. The rest needs it to have succeeded. */
OpenResult script_reader_open(ScriptReader *reader, GString *version);

/* Walks the frames of a thread that still runs, and uses nothing of what it finds. */
void script_rehearse(ScriptReader *reader, const ThreadIdentity *thread);
/* For a thread that stands still. */
ScriptFrames *script_read(ScriptReader *reader, const ThreadIdentity *thread);
/* Straight after that. */
void script_read_values(ScriptReader *reader, const WantedValues *wanted, ScriptFrames *script);
/* For one that runs: fails unless the same frames are found several times in a row. */
ScriptFrames *script_read_moving(ScriptReader *reader, const ThreadIdentity *thread);
/* What the script calls the thread of these frames, or NULL. */
char *script_thread_name(ScriptReader *reader, const ScriptFrames *script);
/* As the Reader's lock_holder and guard_holder. */
bool script_lock_holder(ScriptReader *reader, uint64_t futex, ThreadIdentity *holder);
ThreadIdentity script_guard_holder(ScriptReader *reader, uint64_t futex);
/* As the Reader's unseen_waits, for that process. */
const char *script_unseen_waits(ScriptReader *reader, const AddressSpace *space);
/* As the Reader's read_tasks. `pool` turns a frame into one that outlives the process. */
TasksResult script_read_tasks(ScriptReader *reader, const TaskSink *sink,
			      const Frame *(*pool)(void *context, KnownFrame *known),
			      void *context);
/* Checks the names that were taken on trust. */
bool script_confirm(ScriptReader *reader, const ScriptFrames *script);
