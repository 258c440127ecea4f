/* What Java calls a thread, and for whose lock it waits. */
#include "runtime/java/java.h"

#include "runtime/address_table.h"

enum { MOST_THREADS = 65536, ANONYMOUS_OWNER = 1, MOST_LOCKS_IN_STACK = 8 };

/* Of uint64_t */
static GArray *list_threads(const Java *java)
{
	GArray *threads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (uint64_t thread = GET(java, 0, first_thread); thread && threads->len < MOST_THREADS;
	     thread = GET(java, thread, next_thread))
		g_array_append_val(threads, thread);
	uint64_t list = threads->len ? 0 : GET(java, 0, thread_list);
	for (uint64_t i = 0; i < MIN(GET(java, list, list_length), MOST_THREADS); i++)
		g_array_append_vals(
			threads,
			&(uint64_t){ peek(java->memory, GET(java, list, list_threads) + 8 * i) },
			1);
	return threads;
}

static int id_of(const Java *java, uint64_t thread)
{
	return thread ? (int)GET(java, GET(java, thread, os_thread), thread_id) : 0;
}

static uint64_t thread_with_id(Java *java, int tid)
{
	if (id_of(java, recall_address(java->threads, tid)) != tid) {
		g_autoptr(GArray) threads = list_threads(java);
		g_hash_table_remove_all(java->threads);
		for (guint i = 0; i < threads->len; i++)
			remember_address(java->threads,
					 id_of(java, g_array_index(threads, uint64_t, i)),
					 g_array_index(threads, uint64_t, i));
	}
	return recall_address(java->threads, tid);
}

/* From JDK 16, objects are reached through handles. */
static uint64_t object_in(const Java *java, uint64_t field)
{
	return object_in_handle(java, java->major >= 16 ? peek(java->memory, field) : field);
}

static uint64_t object_of_thread(Java *java, int tid)
{
	uint64_t thread = thread_with_id(java, tid);
	uint64_t object = thread ? object_in(java, thread + java->vm.thread_object.place) : 0;
	return peek(java->memory, field_of(java, object, "eetop")) == thread ? object : 0;
}

bool java_thread_name(void *state, int tid, GString *name)
{
	Java *java = state;
	uint64_t thread = object_of_thread(java, tid);
	java->has_virtual_threads |= is_of_class(java, thread, "jdk.internal.misc.CarrierThread");
	return append_java_string(java, object_in_field(java, thread, "name"), name);
}

static bool has_in_lock_stack(const Java *java, uint64_t thread, uint64_t object)
{
	uint64_t stack = thread + java->vm.lock_stack.place,
		 end = thread + GET(java, stack, locks_top);
	for (uint64_t i = 0, at = stack + java->vm.locks_base.place;
	     i < MOST_LOCKS_IN_STACK && at < end; i++, at += 8)
		if (peek(java->memory, at) == object)
			return true;
	return false;
}

/* The owner is a thread, an address in its stack, its number, or a sign to look among its locks. */
static bool is_owner(const Java *java, uint64_t thread, uint64_t owner, uint64_t object)
{
	if (owner == ANONYMOUS_OWNER)
		return object && has_in_lock_stack(java, thread, object);
	if (java->vm.owner_id.size)
		return GET(java, thread, owner_id) == owner;
	return owner == thread ||
	       GET(java, thread, stack_base) - owner < GET(java, thread, stack_size);
}

static void describe_monitor(Java *java, uint64_t object, GString *label)
{
	g_autoptr(GString) name = g_string_new(NULL);
	if (!append_class_name(java, class_of(java, object), name)) {
		g_string_append(label, "a monitor");
	} else if (!g_str_equal(name->str, "java.lang.Class")) {
		g_string_append_printf(label, "the monitor of a %s", name->str);
	} else {
		append_class_name(java, peek(java->memory, object + GET(java, 0, mirror_class)),
				  label);
		g_string_append(label, ".class");
	}
}

static void read_monitor(Java *java, uint64_t monitor, EngineLock *lock, GString *label)
{
	uint64_t owner = GET(java, monitor, monitor_owner),
		 object = object_in(java, monitor + java->vm.monitor_object.place);
	*lock = (EngineLock){ monitor, .has_no_time_limit = true };
	if (label)
		describe_monitor(java, object, label);
	if (owner && java->last_owner && is_owner(java, java->last_owner, owner, object))
		lock->holder = id_of(java, java->last_owner);
	g_autoptr(GArray) threads = owner && !lock->holder ? list_threads(java) : NULL;
	for (guint i = 0; threads && !lock->holder && i < threads->len; i++)
		if (is_owner(java, g_array_index(threads, uint64_t, i), owner, object)) {
			java->last_owner = g_array_index(threads, uint64_t, i);
			lock->holder = id_of(java, java->last_owner);
		}
}

/* Latches and semaphores are made of the same parts, but have no owner. */
static bool read_parked_lock(Java *java, uint64_t blocker, EngineLock *lock, GString *label)
{
	g_autoptr(GString) name = g_string_new(NULL);
	if (!append_class_name(java, class_of(java, blocker), name) ||
	    !matches_wildcards("*Lock$*Sync", name->str))
		return false;
	uint64_t owner = object_in_field(java, blocker, "exclusiveOwnerThread");
	*lock = (EngineLock){ blocker,
			      id_of(java, peek(java->memory, field_of(java, owner, "eetop"))) };
	*strrchr(name->str, '$') = '\0';
	const char *dot = strrchr(name->str, '.');
	if (label)
		g_string_append_printf(label, "a %s", dot ? dot + 1 : name->str);
	return true;
}

bool java_awaited_lock(void *state, int tid, EngineLock *lock, GString *label)
{
	Java *java = state;
	uint64_t thread = thread_with_id(java, tid);
	uint64_t monitor = thread ? GET(java, thread, pending_monitor) : 0;
	if (monitor)
		read_monitor(java, monitor, lock, label);
	return monitor ||
	       (thread &&
		read_parked_lock(java,
				 object_in_field(java, object_of_thread(java, tid), "parkBlocker"),
				 lock, label));
}
