/* Who awaits whom. A task that gathers others awaits a future of its own, to which their callbacks
 * lead. Only asyncio's own callbacks are followed, since a program's can hold any future. */
#include "runtime/python/asyncio.h"

enum { MOST_STEPS = 6, MOST_ITEMS = 16 };

typedef struct {
	Asyncio *asyncio;
	GHashTable *waiters; /* of SeenTask, by the future that it awaits */
	GHashTable *found; /* the same by callback or task group, with NULL for none */
	GHashTable *is_own_code; /* plus 1 */
} Search;

static SeenTask *follow_callbacks(Search *search, uint64_t future, int steps);

static bool is_asyncios(Search *search, uint64_t function)
{
	static const char *const files[] = { "*/asyncio/tasks.py", "*/asyncio/taskgroups.py",
					     NULL };
	const Python *python = &search->asyncio->python;
	if (kind_of_object(search->asyncio, function) != OBJECT_FUNCTION)
		return false;
	uint64_t code = peek(python->memory, function + python->layout->function_code);
	int known =
		GPOINTER_TO_INT(g_hash_table_lookup(search->is_own_code, GSIZE_TO_POINTER(code)));
	if (!known) {
		g_autoptr(GString) file = g_string_new(NULL);
		python_append_string(python, peek(python->memory, code + python->layout->code_file),
				     file);
		known = 1 + matches_any(files, file->str);
		g_hash_table_insert(search->is_own_code, GSIZE_TO_POINTER(code),
				    GINT_TO_POINTER(known));
	}
	return known - 1;
}

/* A task among a callback's variables is the parent or a sibling, and leads astray. */
static SeenTask *follow_future(Search *search, uint64_t object, int steps)
{
	if (kind_of_object(search->asyncio, object) != OBJECT_FUTURE)
		return NULL;
	return g_hash_table_lookup(search->waiters, GSIZE_TO_POINTER(object))
		       ?: follow_callbacks(search, object, steps - 1);
}

static SeenTask *follow_tuple(Search *search, uint64_t tuple, bool has_cells, int steps)
{
	const Python *python = &search->asyncio->python;
	uint64_t count = peek(python->memory, tuple + python->layout->object_size);
	SeenTask *parent = NULL;
	for (uint64_t i = 0; !parent && i < MIN(count, MOST_ITEMS); i++) {
		uint64_t item = peek(python->memory, tuple + python->layout->tuple_items + 8 * i);
		parent = follow_future(
			search, has_cells ? object_field(search->asyncio, item, 0) : item, steps);
	}
	return parent;
}

static SeenTask *follow_callback(Search *search, uint64_t callback, int steps)
{
	Asyncio *asyncio = search->asyncio;
	const Python *python = &asyncio->python;
	ObjectKind kind = kind_of_object(asyncio, callback);
	bool is_bound = kind == OBJECT_METHOD || kind == OBJECT_PARTIAL;
	if (!is_asyncios(search, is_bound ? object_field(asyncio, callback, 0) : callback))
		return NULL;
	uint64_t holder =
		is_bound ? object_field(asyncio, callback, 1)
			 : peek(python->memory, callback + python->layout->function_closure);
	void *parent = NULL;
	if (g_hash_table_lookup_extended(search->found, GSIZE_TO_POINTER(holder), NULL, &parent))
		return parent;
	g_hash_table_insert(search->found, GSIZE_TO_POINTER(holder), NULL);
	if (kind == OBJECT_METHOD)
		parent = follow_future(
			search, python_attribute(python, holder, "_on_completed_fut"), steps);
	else
		parent = follow_tuple(search, holder, kind == OBJECT_FUNCTION, steps);
	g_hash_table_insert(search->found, GSIZE_TO_POINTER(holder), parent);
	return parent;
}

static SeenTask *follow_callbacks(Search *search, uint64_t future, int steps)
{
	Asyncio *asyncio = search->asyncio;
	const Python *python = &asyncio->python;
	if (!steps)
		return NULL;
	SeenTask *parent = follow_callback(
		search, object_field(asyncio, future, FUTURE_FIRST_CALLBACK), steps);
	uint64_t list = object_field(asyncio, future, FUTURE_MORE_CALLBACKS);
	uint64_t count = list ? object_field(asyncio, list, 0) : 0;
	for (uint64_t i = 0; !parent && i < MIN(count, MOST_ITEMS); i++) {
		uint64_t pair = peek(python->memory, object_field(asyncio, list, 1) + 8 * i);
		parent = follow_callback(
			search, peek(python->memory, pair + python->layout->tuple_items), steps);
	}
	return parent;
}

static bool is_live(const SeenTask *task)
{
	return task->state != TASK_OVER && task->state != TASK_MISSED;
}

/* Tasks can await each other, and are then left as they are. */
static bool descends_from(const SeenTask *task, const SeenTask *ancestor)
{
	for (int i = 0; task && i < MAX_TASK_FRAMES; i++, task = task->parent)
		if (task == ancestor)
			return true;
	return task != NULL;
}

void find_parents(Asyncio *asyncio)
{
	SeenTask *tasks = (SeenTask *)asyncio->tasks->data;
	guint count = asyncio->tasks->len;
	g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) is_own_code = g_hash_table_new(NULL, NULL);
	Search search = { asyncio, waiters, found, is_own_code };
	for (guint i = 0; i < count; i++)
		if (tasks[i].state == TASK_WAITING)
			g_hash_table_insert(waiters, GSIZE_TO_POINTER(tasks[i].awaited), &tasks[i]);
	for (guint i = 0; i < count && g_hash_table_size(waiters); i++) {
		SeenTask *task = &tasks[i];
		if (!is_live(task) || !task->callback)
			continue;
		SeenTask *parent = g_hash_table_lookup(waiters, GSIZE_TO_POINTER(task->address))
					   ?: follow_callbacks(&search, task->address, MOST_STEPS);
		if (parent && !descends_from(parent, task)) {
			task->parent = parent;
			parent->has_children = true;
		}
	}
}
