/* The frames and the tasks of languages that have a runtime, read from outside. */
#pragma once

#include "process/address_space.h"
#include "profile/location.h"
#include "profile/split.h"
#include "runtime/engine.h"
#include "runtime/frame_pool.h"
#include "runtime/shell/shell.h"
#include "runtime/tasks.h"
#include "unwind/unwind.h"

/* Of the interpreter or virtual machine that it holds; else LANGUAGE_NATIVE. */
Language image_language(Image *image);

/* What is known of all the interpreters in a run, including those that have exited. */
typedef struct Runtimes Runtimes;

/* Without a pool it gives no frames, and only helps the unwinder through an engine's. */
Runtimes *runtimes_new(FramePool *pool);
void runtimes_free(Runtimes *runtimes);
/* Adds warnings, and marks the modules that are interpreters. The samples must be in already. */
void runtimes_describe(const Runtimes *runtimes, Profile *profile);

/* The interpreter, if any, of one address space, which must outlive it. */
typedef struct Runtime Runtime;

Runtime *runtime_new(Runtimes *runtimes, AddressSpace *space, pid_t inner_pid);
void runtime_free(Runtime *runtime);

/* Called before a thread is paused or read, for what need not be done in the pause, such as
 * finding the interpreter. Returns whether there is one. */
bool runtime_prepare(Runtime *runtime);
/* The same answer for a virtual machine. `runtime` may be NULL. */
bool runtime_has_engine(const Runtime *runtime);

/* Whether a thread that waits on this futex beneath that frame, which may be NULL, waits for an
 * interpreter's global lock; and then who holds it, by the id inside the process, or 0. */
bool runtime_is_global_lock(Runtime *runtime, uint64_t futex, const Frame *script);
pid_t runtime_lock_holder(Runtime *runtime, uint64_t futex);

/* The same for a lock that a script has made itself, which is dear to find out. */
pid_t runtime_guard_holder(Runtime *runtime, uint64_t futex);

/* Whether the runtime has this thread waiting for one of its locks. `label` may be NULL. */
bool runtime_awaited_lock(Runtime *runtime, pid_t tid, EngineLock *lock, GString *label);

/* As of the last runtime_prepare. */
bool runtime_is_shell(const Runtime *runtime);
/* For a shell: as loaded_shell_lines. */
GArray *runtime_shell_lines(Runtime *runtime, const ShellChild *child);

/* As of the last runtime_prepare, too. */
bool runtime_may_have_tasks(const Runtime *runtime);
TasksResult runtime_read_tasks(Runtime *runtime, const TaskSink *sink);

typedef struct ScriptStack ScriptStack;

/* Just before a pause: warm caches halve the time that runtime_capture takes. Only the stack
 * pointer and the thread pointer of `last` are used. */
void runtime_rehearse(Runtime *runtime, pid_t tid, const Snapshot *last);
/* Called while the thread stands still, or else with `moving`, some time after the snapshot was
 * taken by a perf event. `tid` is in the process's own namespace. NULL without an interpreter. */
ScriptStack *runtime_capture(Runtime *runtime, pid_t tid, const Snapshot *snapshot, bool moving);
/* Straight after that, for a thread that stands still. `script` may be NULL, here and below. */
void runtime_read_values(Runtime *runtime, const WantedValues *wanted, ScriptStack *script);
bool script_stack_has_frames(const ScriptStack *script);
void script_stack_free(ScriptStack *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptStack, script_stack_free)

/* What the script calls its thread, or NULL. `script` may be NULL. */
char *runtime_thread_name(Runtime *runtime, pid_t tid, const ScriptStack *script);

/* Before each walk. */
void runtime_join_walk(Runtime *runtime, CodeMap *code);
/* Called after the thread has resumed, for every sample that is kept. `locations` holds a Location
 * for each NativeFrame, and gets the script's frames in between. `script` may be NULL. Returns
 * whether there are any. */
bool runtime_interleave(Runtime *runtime, const ScriptStack *script, const GArray *native_frames,
			StackEnd end, GArray *locations);
