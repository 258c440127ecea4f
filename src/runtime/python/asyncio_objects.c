/* Finds asyncio's tasks, and tells the objects around them apart. */
#include "runtime/python/asyncio.h"

enum {
	MOST_BASES = 16,
	MOST_SET_SLOTS = 8 * MAX_TASKS,
	SET_ENTRIES_AT_ONCE = 256,
	MOST_OFFSET = 1 << 20
};
/* Words of the table that the module publishes for debuggers, from 3.14 */
enum { PUBLISHED_NODE = 6, PUBLISHED_INTERPRETER_LIST = 8, PUBLISHED_THREAD_LIST = 12 };
enum { SEARCH_ONE_PART_IN = 100 };
#define REMOVED_HASH UINT64_MAX
#define SEARCH_GAP_NS (10 * NS_PER_MS)

static ObjectKind kind_of_type(const Python *python, uint64_t type)
{
	static const struct {
		const char *name;
		ObjectKind kind;
	} kinds[] = {
		{ "coroutine", OBJECT_COROUTINE },
		{ "generator", OBJECT_COROUTINE },
		{ "async_generator", OBJECT_COROUTINE },
		{ "coroutine_wrapper", OBJECT_WRAPPER },
		{ "async_generator_asend", OBJECT_WRAPPER },
		{ "async_generator_athrow", OBJECT_WRAPPER },
		{ "_asyncio.Task", OBJECT_TASK },
		{ "_asyncio.Future", OBJECT_FUTURE },
		{ "function", OBJECT_FUNCTION },
		{ "method", OBJECT_METHOD },
		{ "functools.partial", OBJECT_PARTIAL },
		{ "set", OBJECT_SET },
	};
	Memory *memory = python->memory;
	g_autoptr(GString) name = g_string_new(NULL);
	for (int i = 0; type && i < MOST_BASES; i++) {
		memory_append_c_string(memory, peek(memory, type + python->layout->type_name),
				       g_string_truncate(name, 0));
		for (size_t j = 0; j < G_N_ELEMENTS(kinds); j++)
			if (g_str_equal(name->str, kinds[j].name))
				return kinds[j].kind;
		type = peek(memory, type + python->layout->type_base);
	}
	return OBJECT_OTHER;
}

ObjectKind kind_of_object(Asyncio *asyncio, uint64_t object)
{
	const Python *python = &asyncio->python;
	uint64_t type = peek(python->memory, object + python->layout->object_type);
	size_t slot = mix_word(0, type) % REMEMBERED_TYPES;
	if (asyncio->types[slot].type != type) {
		asyncio->types[slot].kind = kind_of_type(python, type);
		asyncio->types[slot].type = memory_is_exhausted(python->memory) ? 0 : type;
	}
	return type ? asyncio->types[slot].kind : OBJECT_OTHER;
}

uint64_t object_field(const Asyncio *asyncio, uint64_t object, uint32_t index)
{
	const Python *python = &asyncio->python;
	return peek(python->memory,
		    object + python->layout->object_type + 8 * (index + UINT64_C(1)));
}

/* The oldest, which comes last. */
static uint64_t main_interpreter(const Python *python)
{
	uint64_t interpreter = 0;
	for (uint64_t next =
		     peek(python->memory, python->runtime + python->threads.first_interpreter);
	     next; next = peek(python->memory, next + python->threads.next_interpreter))
		interpreter = next;
	return interpreter;
}

static bool find_lists(Asyncio *asyncio, const Host *host)
{
	Memory *memory = asyncio->python.memory;
	uint64_t table = host_symbol(host, ".AsyncioDebug");
	asyncio->task_node = peek(memory, table + 8 * PUBLISHED_NODE);
	asyncio->interpreter_list = peek(memory, table + 8 * PUBLISHED_INTERPRETER_LIST);
	asyncio->thread_list = peek(memory, table + 8 * PUBLISHED_THREAD_LIST);
	return asyncio->task_node && asyncio->task_node < MOST_OFFSET;
}

static bool find_sets(Asyncio *asyncio, uint64_t module)
{
	const Python *python = &asyncio->python;
	uint64_t names = object_field(asyncio, module, 0);
	uint64_t weak = python_dict_item(
		python, names, python->layout->minor >= 12 ? "_scheduled_tasks" : "_all_tasks");
	/* The module has its own until it takes those of its C part, and that of the Task. */
	if (!weak || !python_dict_item(python, names, "_CTask"))
		return false;
	asyncio->scheduled = python_attribute(python, weak, "data");
	asyncio->eager = python_dict_item(python, names, "_eager_tasks");
	return kind_of_object(asyncio, asyncio->scheduled) == OBJECT_SET;
}

bool find_asyncio(Asyncio *asyncio, const Host *host)
{
	const Python *python = &asyncio->python;
	int64_t began_ns = now_ns();
	if (asyncio->is_found || began_ns < asyncio->next_search_ns)
		return asyncio->is_found;
	uint64_t modules = peek(python->memory, main_interpreter(python) + python->threads.modules);
	uint64_t count = object_field(asyncio, modules, 0);
	uint64_t module = count == asyncio->modules_seen
				  ? 0
				  : python_dict_item(python, modules, "asyncio.tasks");
	if (module)
		asyncio->is_found = python->layout->minor >= 14 ? find_lists(asyncio, host)
								: find_sets(asyncio, module);
	else
		asyncio->modules_seen = count;
	asyncio->next_search_ns =
		began_ns + MAX(SEARCH_GAP_NS, SEARCH_ONE_PART_IN * (now_ns() - began_ns));
	return asyncio->is_found;
}

/* Returns whether it is new. */
static bool add_task(Asyncio *asyncio, uint64_t handle, bool is_weak)
{
	if (g_hash_table_contains(asyncio->by_handle, GSIZE_TO_POINTER(handle)) ||
	    asyncio->tasks->len > MAX_TASKS ||
	    kind_of_object(asyncio, is_weak ? object_field(asyncio, handle, 0) : handle) !=
		    OBJECT_TASK)
		return false;
	KnownTask *task = g_new(KnownTask, 1);
	*task = (KnownTask){ handle, is_weak, .keys = g_array_new(FALSE, FALSE, sizeof(FrameKey)) };
	g_ptr_array_add(asyncio->tasks, task);
	g_hash_table_add(asyncio->by_handle, GSIZE_TO_POINTER(handle));
	return true;
}

static void list_set(Asyncio *asyncio, uint64_t set, bool is_weak)
{
	const Python *python = &asyncio->python;
	uint64_t table = set ? peek(python->memory, set + python->layout->set_table) : 0;
	uint64_t last = MIN(peek(python->memory, set + python->layout->set_mask), MOST_SET_SLOTS);
	struct {
		uint64_t key, hash;
	} entries[SET_ENTRIES_AT_ONCE];
	for (uint64_t i = 0; table && i <= last; i += SET_ENTRIES_AT_ONCE) {
		size_t count = MIN(last + 1 - i, SET_ENTRIES_AT_ONCE);
		if (!memory_read(python->memory, table + i * sizeof *entries, entries,
				 count * sizeof *entries))
			return;
		for (size_t j = 0; j < count; j++)
			if (entries[j].key && entries[j].hash != REMOVED_HASH)
				add_task(asyncio, entries[j].key, is_weak);
	}
}

/* From the newest. A task that ends meanwhile takes its links with it. */
static void list_ring(Asyncio *asyncio, uint64_t head, bool is_thorough)
{
	enum { NEXT = 0, PREVIOUS = 8, KNOWN_IN_A_ROW = 64 };
	Memory *memory = asyncio->python.memory;
	int known = 0;
	for (uint64_t node = peek(memory, head + PREVIOUS);
	     node && node != head && (is_thorough || known < KNOWN_IN_A_ROW);) {
		known = add_task(asyncio, node - asyncio->task_node, false) ? 0 : known + 1;
		uint64_t before = peek(memory, node + PREVIOUS);
		node = peek(memory, before + NEXT) == node ? before : 0;
	}
}

void list_new_tasks(Asyncio *asyncio, bool is_thorough)
{
	const Python *python = &asyncio->python;
	if (!asyncio->task_node) {
		list_set(asyncio, asyncio->scheduled, true);
		list_set(asyncio, asyncio->eager, false);
		return;
	}
	uint64_t interpreter = main_interpreter(python);
	list_ring(asyncio, interpreter + asyncio->interpreter_list, is_thorough);
	for (uint64_t state = peek(python->memory, interpreter + python->threads.first); state;
	     state = peek(python->memory, state + python->threads.next))
		list_ring(asyncio, state + asyncio->thread_list, is_thorough);
}
