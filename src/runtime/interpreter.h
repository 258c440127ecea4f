/* What each language provides. A reader sees symbols and bytes, never a process, and trusts
 * neither. It works in two steps, so that most of the work can wait until the thread has resumed:
 * `walk` collects pointers, and `name` turns one frame's pointers into text. */
#pragma once

#include "analysis/unseen_waits.h"
#include "arch/snapshot.h"
#include "image/image.h"
#include "profile/profile.h"
#include "profile/split.h"
#include "profile/value_set.h"
#include "runtime/memory.h"
#include "runtime/tasks.h"

enum { MAX_SCRIPT_FRAMES = 65536 };

/* Where an interpreter is loaded. */
typedef struct {
	Memory *memory;
	/* The address in the process, or 0. A name with a leading dot is a section of any file. */
	uint64_t (*find_symbol)(void *context, const char *name);
	void *context;
	Range writable_data;
	uint64_t tls_size;
} Host;

static inline uint64_t host_symbol(const Host *host, const char *name)
{
	return host->find_symbol(host->context, name);
}

typedef struct {
	int tid; /* in the process's own namespace */
	uint64_t pointer; /* to its control block, or 0 */
	uint32_t key_blocks_offset; /* from the pointer to the values of pthread keys, or 0 */
	uint32_t tls_vector_offset;
	bool is_main;
	Range stack; /* what it uses of its own; of size 0 if that is not known */
	Registers registers; /* none is known of a thread that has moved on */
} ThreadIdentity;

/* All that `name` needs. Equal keys have equal names until the objects behind them are freed. */
typedef struct {
	uint64_t code, position, detail;
} FrameKey;

typedef struct {
	FrameKey key; /* all zero for a frame that only marks a loop */
	/* The frame was called from C, so a new call of the interpreter's loop runs it. */
	bool starts_loop;
	uint64_t loop_stack_address; /* within that call's native frame, where it is known */
	uint64_t address; /* of the frame itself, if it has arguments to read */
} WalkedFrame;

typedef struct {
	GArray *frames; /* of WalkedFrame, leaf first */
	uint64_t loop_code; /* any address in the function that is the interpreter's loop */
	/* A function, or 0. Its direct callees may call the loop again, to go on with a frame
	 * that is already running. */
	uint64_t loop_restarter;
	bool is_presumed; /* to be this thread's, so its native stack must show the loop */
	uint64_t root_object; /* the first argument of the outermost frame, or 0 */
} WalkedStack;

/* False once the stack is too deep. */
static inline bool add_walked_frame(WalkedStack *stack, WalkedFrame frame)
{
	g_array_append_val(stack->frames, frame);
	return stack->frames->len <= MAX_SCRIPT_FRAMES;
}

typedef enum {
	WALK_DONE, /* with no frames, if the thread runs no script */
	WALK_NOT_STARTED, /* there is no sign of a working interpreter yet */
	WALK_FAILED,
} WalkResult;

typedef struct {
	GString *function; /* left empty for a frame that the language itself does not show */
	GString *file;
	uint32_t line;
	uint64_t native_function; /* that implements a method written in C */
	bool is_transient; /* its objects may be freed and their addresses reused at any moment */
} FrameText;

/* What a language needs in order to report its tasks. */
typedef struct {
	const TaskSink *sink;
	ReadFunction read;
	void *source;
	const Frame *(*frame_of)(void *context, const FrameKey *key); /* NULL if it has no name */
	void *context;
} ScriptTasks;

/* How a language's arguments are read. An object is any word that stands for a value. */
typedef struct {
	/* False past the last one. `name` starts empty. */
	bool (*argument)(void *state, uint64_t frame, size_t index, GString *name,
			 uint64_t *object);
	/* On failure it leaves the reason in `value`. */
	bool (*follow)(void *state, uint64_t *object, const PathStep *step, Value *value);
	void (*describe)(void *state, uint64_t object, Value *value);
} ValueReader;

typedef enum {
	OPEN_DONE,
	OPEN_UNKNOWN_VERSION,
	OPEN_TOO_EARLY, /* its code runs, but has yet to set up what we need */
	OPEN_FAILED, /* which is normal while the file is still being loaded */
} OpenResult;

typedef struct {
	Language language;
	const char *versions; /* those that it can read, for a message */
	const char *signature; /* a function that only it defines, and only runs scripts with */
	size_t state_size;
	/* A thread that runs a script always has a native frame of `loop_code`, JITs aside. */
	bool always_in_loop;

	/* `state` starts as zeros, and `host` outlives it. Appends the version, once known. */
	OpenResult (*open)(void *state, const Host *host, GString *version);
	/* Frees what `state` points to, whatever `open` returned. May be NULL. */
	void (*close)(void *state);
	WalkResult (*walk)(void *state, const ThreadIdentity *thread, WalkedStack *stack);
	/* False if the objects are not what they should be. `text` starts empty. */
	bool (*name)(void *state, const FrameKey *key, FrameText *text);
	/* For a leaf that was read while it ran. NULL where `name` checks this anyway. */
	bool (*position_is_in_code)(void *state, const FrameKey *key);
	/* For a language whose threads have names that the kernel is not told. May be NULL. */
	bool (*thread_name)(void *state, const char *root_function, uint64_t root_object,
			    GString *name);
	/* For a language with a global lock: false if this futex is not it. Gives the holder's id
	 * or its pointer, if there is a holder. May be NULL. */
	bool (*lock_holder)(void *state, uint64_t futex, ThreadIdentity *holder);
	/* The same for a lock of the script's own, by searching all threads. May be NULL. */
	void (*guard_holder)(void *state, uint64_t futex, ThreadIdentity *holder);
	/* What the report must say of waits that have no thread, or NULL. May be NULL. */
	const char *(*unseen_waits)(void *state, char **environment);
	/* May be NULL. */
	TasksResult (*read_tasks)(void *state, const Host *host, const ScriptTasks *out);
	/* Begins the names that its perf map gives to code which only calls the loop, or NULL. */
	const char *trampoline_prefix;
	const ValueReader *values; /* may be NULL */
} Reader;

extern const Reader perl_reader, ruby_reader, python_reader, php_reader;
