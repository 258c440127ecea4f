/* What a runtime provides whose frames lie on the native stack, as a JIT compiler's do. It works
 * from the snapshot, after the thread has resumed, so it adds nothing to a pause. Like a Reader, it
 * sees symbols and bytes, never a process, and trusts neither. */
#pragma once

#include "runtime/interpreter.h"
#include "unwind/step.h"

enum { MAX_INLINED_FRAMES = 256 };

/* The strings are borrowed. */
typedef struct {
	const char *function, *full_name, *file;
	uint32_t line;
	bool is_inlined;
	bool is_stub; /* the runtime's own code, and so not of its language */
} EngineFrame;

typedef struct {
	void (*add)(void *context, const EngineFrame *frame); /* innermost first */
	void *context;
	bool is_coarse; /* set for a leaf whose line is only that of some place nearby */
} EngineNames;

typedef struct {
	uint64_t address;
	int holder; /* by its id in the process's own namespace, or 0 */
	bool has_no_time_limit; /* whatever its system call says */
} EngineLock;

typedef struct {
	Language language;
	const char *versions; /* those that it can read, for a message */
	const char *signature; /* a symbol that only it defines */
	const char *coarse_lines; /* what the report says of those */
	size_t state_size;

	/* As a Reader's. After OPEN_UNKNOWN_VERSION it still names frames, but gives no lines.
	 * NULL, like all that follows, on a machine for which it has not been written. */
	OpenResult (*open)(void *state, const Host *host, GString *version);
	void (*close)(void *state);
	StepHook step;
	/* For a frame in which `step` left notes. False if they are not what they should be. */
	bool (*name)(void *state, const NativeFrame *frame, EngineNames *names);
	/* What the report must say of waits that have no thread, by what has been read; or NULL. */
	const char *(*unseen_waits)(void *state);
	/* These may be NULL. `tid` is in the process's own namespace. */
	bool (*thread_name)(void *state, int tid, GString *name);
	bool (*awaited_lock)(void *state, int tid, EngineLock *lock, GString *label);
} Engine;

extern const Engine java_engine, v8_engine;
