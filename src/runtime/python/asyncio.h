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

typedef struct SeenTask {
	uint64_t address, turn;
	uint64_t awaited, callback; /* a future; its own first callback */
	guint first_key, keys; /* root first */
	enum { TASK_OVER, TASK_WAITING, TASK_READY, TASK_RUNNING, TASK_MISSED } state;
	struct SeenTask *parent;
	bool has_children;
} SeenTask;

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
	GArray *tasks, *keys; /* of SeenTask and FrameKey */
	GHashTable *turns; /* by address, those that two reads have agreed on */
} Asyncio;

/* asyncio_objects.c */
ObjectKind kind_of_object(Asyncio *asyncio, uint64_t object);
/* Of the fields after an object's header. */
uint64_t object_field(const Asyncio *asyncio, uint64_t object, uint32_t index);
/* Returns whether the process has imported asyncio. It seldom looks. */
bool find_asyncio(Asyncio *asyncio, const Host *host);
/* Fills `tasks` with their addresses. False if there are too many. */
bool list_tasks(Asyncio *asyncio);

enum { FUTURE_FIRST_CALLBACK = 1, FUTURE_MORE_CALLBACKS = 3 };

/* asyncio_parents.c */
void find_parents(Asyncio *asyncio);
