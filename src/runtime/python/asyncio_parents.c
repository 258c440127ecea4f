/* Who awaits whom. A task that gathers others awaits a future of its own, to which their callbacks
 * lead. Only asyncio's own callbacks are followed, since a program's can hold any future. */
#include "runtime/python/asyncio.h"

#include <string.h>

enum { MOST_STEPS = 6, MOST_ITEMS = 16 };

/* The futures that were found */
typedef struct {
	uint64_t futures[MOST_OUTER_FUTURES];
	int count;
} Found;

struct CallbackSearch {
	Asyncio *asyncio;
	GHashTable *found; /* of Found, by a callback's variables or its task group */
	GHashTable *is_own_code; /* plus 1 */
};

CallbackSearch *callback_search_new(Asyncio *asyncio)
{
	CallbackSearch *search = g_new(CallbackSearch, 1);
	*search = (CallbackSearch){ asyncio, g_hash_table_new_full(NULL, NULL, NULL, g_free),
				    g_hash_table_new(NULL, NULL) };
	return search;
}

void callback_search_free(CallbackSearch *search)
{
	g_hash_table_unref(search->found);
	g_hash_table_unref(search->is_own_code);
	g_free(search);
}

static void follow_callbacks(CallbackSearch *search, uint64_t future, int steps, Found *found);

static bool is_asyncios(CallbackSearch *search, uint64_t function)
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

static void add_future(Found *found, uint64_t future)
{
	if (found->count < MOST_OUTER_FUTURES)
		found->futures[found->count++] = future;
}

/* A task among a callback's variables is the parent or a sibling, and leads astray. */
static void follow_future(CallbackSearch *search, uint64_t object, int steps, Found *found)
{
	if (kind_of_object(search->asyncio, object) != OBJECT_FUTURE)
		return;
	add_future(found, object);
	follow_callbacks(search, object, steps - 1, found);
}

static void follow_tuple(CallbackSearch *search, uint64_t tuple, bool has_cells, int steps,
			 Found *found)
{
	const Python *python = &search->asyncio->python;
	uint64_t count = peek(python->memory, tuple + python->layout->object_size);
	for (uint64_t i = 0; i < MIN(count, MOST_ITEMS); i++) {
		uint64_t item = peek(python->memory, tuple + python->layout->tuple_items + 8 * i);
		follow_future(search, has_cells ? object_field(search->asyncio, item, 0) : item,
			      steps, found);
	}
}

static void follow_callback(CallbackSearch *search, uint64_t callback, int steps, Found *found)
{
	Asyncio *asyncio = search->asyncio;
	const Python *python = &asyncio->python;
	ObjectKind kind = kind_of_object(asyncio, callback);
	bool is_bound = kind == OBJECT_METHOD || kind == OBJECT_PARTIAL;
	if (!is_asyncios(search, is_bound ? object_field(asyncio, callback, 0) : callback))
		return;
	uint64_t holder =
		is_bound ? object_field(asyncio, callback, 1)
			 : peek(python->memory, callback + python->layout->function_closure);
	Found *known = g_hash_table_lookup(search->found, GSIZE_TO_POINTER(holder));
	if (!known) {
		g_hash_table_insert(search->found, GSIZE_TO_POINTER(holder),
				    known = g_new0(Found, 1));
		if (kind == OBJECT_METHOD)
			follow_future(search, python_attribute(python, holder, "_on_completed_fut"),
				      steps, known);
		else
			follow_tuple(search, holder, kind == OBJECT_FUNCTION, steps, known);
	}
	for (int i = 0; known != found && i < known->count; i++)
		add_future(found, known->futures[i]);
}

static void follow_callbacks(CallbackSearch *search, uint64_t future, int steps, Found *found)
{
	Asyncio *asyncio = search->asyncio;
	const Python *python = &asyncio->python;
	uint64_t first = object_field(asyncio, future, FUTURE_FIRST_CALLBACK);
	if (first && steps)
		follow_callback(search, first, steps, found);
	uint64_t list = steps ? object_field(asyncio, future, FUTURE_MORE_CALLBACKS) : 0;
	uint64_t count = list ? object_field(asyncio, list, 0) : 0;
	for (uint64_t i = 0; i < MIN(count, MOST_ITEMS); i++) {
		uint64_t pair = peek(python->memory, object_field(asyncio, list, 1) + 8 * i);
		follow_callback(search, peek(python->memory, pair + python->layout->tuple_items),
				steps, found);
	}
}

void find_outer_futures(CallbackSearch *search, KnownTask *task)
{
	Found found = { 0 };
	uint64_t address = task->seen.address;
	if (object_field(search->asyncio, address, FUTURE_FIRST_CALLBACK) ||
	    object_field(search->asyncio, address, FUTURE_MORE_CALLBACKS)) {
		add_future(&found, address);
		follow_callbacks(search, address, MOST_STEPS, &found);
	}
	memcpy(task->outer_futures, found.futures, sizeof found.futures);
}

/* Tasks can await each other, and are then left as they are. */
static bool descends_from(const KnownTask *task, const KnownTask *ancestor)
{
	for (int i = 0; task && i < MAX_TASK_FRAMES; i++, task = task->parent)
		if (task == ancestor)
			return true;
	return task != NULL;
}

void link_parents(const GPtrArray *tasks)
{
	g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
	for_each (KnownTask, task, tasks) {
		task->parent = NULL;
		task->has_children = false;
		for (int i = 0; i < MOST_OUTER_FUTURES && task->outer_futures[i]; i++)
			g_hash_table_insert(waiters, GSIZE_TO_POINTER(task->outer_futures[i]),
					    NULL);
	}
	for_each (KnownTask, task, tasks)
		if (task->seen.state == TASK_WAITING &&
		    g_hash_table_contains(waiters, GSIZE_TO_POINTER(task->seen.awaited)))
			g_hash_table_insert(waiters, GSIZE_TO_POINTER(task->seen.awaited), task);
	for_each (KnownTask, task, tasks)
		for (int i = 0; i < MOST_OUTER_FUTURES && task->outer_futures[i] && !task->parent;
		     i++) {
			KnownTask *parent = g_hash_table_lookup(
				waiters, GSIZE_TO_POINTER(task->outer_futures[i]));
			if (parent && task->seen.state != TASK_MISSED &&
			    !descends_from(parent, task)) {
				task->parent = parent;
				parent->has_children = true;
			}
		}
}
