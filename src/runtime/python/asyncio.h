/* What the files that read asyncio's tasks share. */
#pragma once

#include "runtime/python/python_layout.h"

typedef enum {
	OBJECT_OTHER,
	OBJECT_COROUTINE, /* or a generator of either kind */
	OBJECT_WRAPPER, /* of one of those, which is its first field */
	OBJECT_TASK,
	OBJECT_FUTURE,
	OBJECT_FUNCTION,
	OBJECT_METHOD,
	OBJECT_PARTIAL,
	OBJECT_SET,
} ObjectKind;

enum { MOST_OUTER_FUTURES = 4 };

/* What one read of a task gives. */
typedef struct {
	enum { TASK_OVER, TASK_WAITING, TASK_READY, TASK_RUNNING, TASK_MISSED } state;
	uint64_t address, turn, awaited;
} TaskState;

typedef struct KnownTask {
	uint64_t handle; /* a weak reference to it, or else the task */
	bool is_weak;
	uint64_t id;
	TaskState seen;
	GArray *keys; /* of FrameKey, root first */
	uint64_t outer_futures[MOST_OUTER_FUTURES]; /* by which another task could await it */
	int64_t changed_ns, lively_until_ns;
	struct KnownTask *parent;
	bool has_children;
} KnownTask;

enum { REMEMBERED_TYPES = 256 };

typedef struct Asyncio {
	Python python; /* with a memory of its own, which holds all the tasks at once */
	GArray *pages; /* that the last shot needed */
	int64_t next_search_ns;
	uint64_t modules_seen;
	bool is_found;
	/* Up to 3.13, a set of weak references and one of eager tasks; then offsets of lists. */
	uint64_t scheduled, eager;
	uint64_t task_node, thread_list, interpreter_list;
	uint32_t task_coroutine; /* 0 until a task has shown it */
	struct {
		uint64_t type;
		ObjectKind kind;
	} types[REMEMBERED_TYPES];
	GPtrArray *tasks; /* of KnownTask, which it owns */
	GHashTable *by_handle;
	int64_t listed_ns; /* when all were */
} Asyncio;

enum { FUTURE_FIRST_CALLBACK = 1, FUTURE_MORE_CALLBACKS = 3 };

/* asyncio_objects.c */
ObjectKind kind_of_object(Asyncio *asyncio, uint64_t object);
/* Of the fields after an object's header. */
uint64_t object_field(const Asyncio *asyncio, uint64_t object, uint32_t index);
/* Returns whether the process has imported asyncio. It seldom looks. */
bool find_asyncio(Asyncio *asyncio, const Host *host);
/* Adds the tasks not known yet. Unless `is_thorough`, it may look only among the newest. */
void list_new_tasks(Asyncio *asyncio, bool is_thorough);

/* asyncio_chain.c; `keys` may be NULL. */
TaskState read_task(Asyncio *asyncio, const KnownTask *task, GArray *keys);
/* Tells a task from an earlier one at its address. */
uint64_t identify_task(const Asyncio *asyncio, uint64_t address);

/* asyncio_parents.c */
typedef struct CallbackSearch CallbackSearch;
CallbackSearch *callback_search_new(Asyncio *asyncio);
void callback_search_free(CallbackSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallbackSearch, callback_search_free)
void find_outer_futures(CallbackSearch *search, KnownTask *task);
/* Goes by what has been read. */
void link_parents(const GPtrArray *tasks);
