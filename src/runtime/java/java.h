/* What the files that read HotSpot share. */
#pragma once

#include "analysis/keyed.h"
#include "runtime/engine.h"
#include "runtime/java/vm_tables.h"

typedef struct {
	Memory *memory;
	VmTables vm;
	uint32_t major;
	bool has_exact_lines, has_narrow_oops, has_narrow_classes, has_compact_headers;
	bool has_virtual_threads;
	GHashTable *threads; /* JavaThreads, by id */
	uint64_t last_owner; /* of a monitor, which its other waiters are about to ask for */
	KeyedRows *fields; /* offsets, by class and name */
} Java;

#define GET(java, object, field) vm_get((java)->memory, object, (java)->vm.field)

/* The kinds of FrameNotes, and their words. */
enum {
	JAVA_INTERPRETED = 1, /* a Method, its saved position, and the one in a register or 0 */
	JAVA_COMPILED, /* the blob, its pc, and whether that is a return address */
	JAVA_STUB, /* the blob */
	JAVA_CALL_FROM_C,
};

/* code_cache.c */
typedef struct {
	enum { BLOB_NONE, BLOB_INTERPRETER, BLOB_METHOD, BLOB_NATIVE_METHOD, BLOB_STUB } kind;
	uint64_t address, code, end;
	uint32_t frame_bytes; /* with the return address; 0 if it has no fixed size */
	char name[48];
} Blob;

Blob blob_at(const Java *java, uint64_t pc);
bool is_deopt_handler(const Java *java, const Blob *blob, uint64_t pc);
/* The scope that is recorded for this pc, or failing that for the next one that has any; or 0. */
uint32_t scope_near(const Java *java, const Blob *blob, uint64_t pc, bool *is_exact);

typedef struct {
	uint32_t caller; /* a scope, or 0 */
	uint64_t method;
	int64_t bytecode; /* its index; negative on entry */
} Scope;

Scope read_scope(const Java *java, const Blob *blob, uint32_t scope);
/* Reads a compressed number, and moves past it. */
uint32_t read_number(const Java *java, uint64_t *address);

/* java_step_x86_64.c */
StepResult java_step(void *state, const FrameWalk *walk, const Cursor *frame, Cursor *caller);

/* java_names.c */
bool java_name(void *state, const NativeFrame *frame, EngineNames *names);
bool append_symbol(const Java *java, uint64_t symbol, GString *text);
/* 0 if the index is out of range. */
uint64_t pool_entry(const Java *java, uint64_t pool, uint64_t index);
/* With dots: "java.lang.String" */
bool append_class_name(const Java *java, uint64_t class, GString *text);

/* java_objects.c; each takes 0 for an object, and gives 0 where it fails. */
uint64_t class_of(const Java *java, uint64_t object);
/* Of a full-sized reference outside the heap. */
uint64_t object_in_handle(const Java *java, uint64_t handle);
/* The address of an instance's field. `name` must be a literal. */
uint64_t field_of(Java *java, uint64_t object, const char *name);
uint64_t object_in_field(Java *java, uint64_t object, const char *name);
bool is_of_class(const Java *java, uint64_t object, const char *name);
bool append_java_string(Java *java, uint64_t string, GString *text);

/* java_threads.c */
bool java_thread_name(void *state, int tid, GString *name);
bool java_awaited_lock(void *state, int tid, EngineLock *lock, GString *label);
