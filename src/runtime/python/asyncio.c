/* Reads the await chain of each asyncio task. All are copied in one go; those that differ from the
 * last shot may have been caught in the middle of a step, and are read until two reads agree. */
#include "runtime/python/asyncio.h"

enum { SWEEP_PAGES = 1 << 16, SWEEP_BUDGET = 200 * MAX_TASKS, ATTEMPTS = 4 };
/* A task's own fields follow those of a future. */
enum { FIRST_TASK_FIELD = 9, LAST_TASK_FIELD = 20 };

static Asyncio *asyncio_new(const Python *python)
{
	Asyncio *asyncio = g_new(Asyncio, 1);
	*asyncio = (Asyncio){ *python, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
			      .tasks = g_array_new(FALSE, FALSE, sizeof(SeenTask)),
			      .keys = g_array_new(FALSE, FALSE, sizeof(FrameKey)),
			      .turns = g_hash_table_new(NULL, NULL) };
	return asyncio;
}

void asyncio_free(Asyncio *asyncio)
{
	if (!asyncio)
		return;
	if (asyncio->is_found)
		memory_free(asyncio->python.memory);
	g_array_unref(asyncio->pages);
	g_array_unref(asyncio->tasks);
	g_array_unref(asyncio->keys);
	g_hash_table_unref(asyncio->turns);
	g_free(asyncio);
}

typedef struct {
	enum { SUSPENDED, UNSTARTED, EXECUTING, FINISHED } state;
	FrameKey key;
	uint64_t awaited;
} Coroutine;

static Coroutine read_old_coroutine(const Python *python, uint64_t object)
{
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint64_t frame = peek(memory, object + layout->coroutine_frame);
	if (!frame)
		return (Coroutine){ FINISHED };
	uint64_t bottom = peek(memory, frame + layout->frame_stack);
	uint64_t top = layout->minor == 9
			       ? peek(memory, frame + layout->frame_top)
			       : bottom + 8 * (uint64_t)peek32(memory, frame + layout->frame_top);
	bool is_executing =
		peek8(memory, frame + layout->coroutine_state) == layout->state_executing;
	FrameKey key = python_key_of(python, frame);
	return (Coroutine){ is_executing		? EXECUTING
			    : (int32_t)key.position < 0 ? UNSTARTED
							: SUSPENDED,
			    key, top > bottom ? peek(memory, top - 8) : 0 };
}

/* What a suspended one awaits is on top of its stack. */
static Coroutine read_coroutine(const Python *python, uint64_t object)
{
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	if (layout->minor <= 10)
		return read_old_coroutine(python, object);
	uint8_t state = peek8(memory, object + layout->coroutine_state);
	if ((int8_t)state > (int8_t)layout->state_executing)
		return (Coroutine){ FINISHED };
	uint64_t frame = object + layout->coroutine_frame, locals = frame + layout->frame_locals;
	FrameKey key = python_key_of(python, frame);
	if (state == layout->state_executing || state == layout->state_unstarted) {
		/* Until its first line it would have no name. */
		uint64_t first =
			2 * (uint64_t)peek32(memory, key.code + layout->code_first_traceable);
		key = (FrameKey){ key.code, key.code + layout->code_instructions + first };
		return (Coroutine){ state == layout->state_executing ? EXECUTING : UNSTARTED, key };
	}
	uint64_t top = layout->minor >= 14
			       ? peek(memory, frame + layout->frame_top)
			       : locals + 8 * (uint64_t)peek32(memory, frame + layout->frame_top);
	uint64_t bottom =
		locals + 8 * (uint64_t)peek32(memory, key.code + layout->code_local_count);
	return (Coroutine){ SUSPENDED, key, top > bottom ? python_reference(memory, top - 8) : 0 };
}

/* No header has the layout of a task. */
static void probe_for_coroutine(Asyncio *asyncio, uint64_t task)
{
	for (uint32_t i = FIRST_TASK_FIELD; !asyncio->task_coroutine && i <= LAST_TASK_FIELD; i++)
		if (kind_of_object(asyncio, object_field(asyncio, task, i)) == OBJECT_COROUTINE)
			asyncio->task_coroutine = i;
}

/* A future gives its callbacks up when it is done. */
static bool is_pending(Asyncio *asyncio, uint64_t future)
{
	ObjectKind kind = kind_of_object(asyncio, future);
	if (kind != OBJECT_FUTURE && kind != OBJECT_TASK)
		return future;
	return object_field(asyncio, future, FUTURE_FIRST_CALLBACK) ||
	       object_field(asyncio, future, FUTURE_MORE_CALLBACKS);
}

static void read_task(Asyncio *asyncio, SeenTask *task)
{
	probe_for_coroutine(asyncio, task->address);
	*task = (SeenTask){ task->address, .first_key = asyncio->keys->len };
	if (!asyncio->task_coroutine)
		return;
	uint64_t object = object_field(asyncio, task->address, asyncio->task_coroutine);
	task->callback = object_field(asyncio, task->address, FUTURE_FIRST_CALLBACK)
				 ?: object_field(asyncio, task->address, FUTURE_MORE_CALLBACKS);
	task->awaited = object_field(asyncio, task->address, asyncio->task_coroutine - 1);
	task->state = is_pending(asyncio, task->awaited) ? TASK_WAITING : TASK_READY;
	task->turn = mix_word(task->awaited, task->state);
	while (task->keys < MAX_TASK_FRAMES) {
		if (kind_of_object(asyncio, object) == OBJECT_WRAPPER)
			object = object_field(asyncio, object, 0);
		if (kind_of_object(asyncio, object) != OBJECT_COROUTINE)
			break;
		Coroutine coroutine = read_coroutine(&asyncio->python, object);
		if (coroutine.state == FINISHED || (coroutine.state == EXECUTING && task->keys)) {
			task->state = task->keys ? TASK_MISSED : TASK_OVER;
			return;
		}
		g_array_append_val(asyncio->keys, coroutine.key);
		task->keys++;
		if (coroutine.state == EXECUTING) {
			task->state = TASK_RUNNING;
			task->turn = coroutine.key.code;
			return;
		}
		task->turn =
			mix_word(mix_word(task->turn, coroutine.key.code), coroutine.key.position);
		object = coroutine.awaited;
	}
	if (!task->keys)
		task->state = TASK_OVER;
}

static bool is_settled(const Asyncio *asyncio, const SeenTask *task)
{
	return task->state == TASK_OVER || task->state == TASK_RUNNING ||
	       (task->state != TASK_MISSED &&
		g_hash_table_lookup(asyncio->turns, GSIZE_TO_POINTER(task->address)) ==
			GSIZE_TO_POINTER(task->turn));
}

static void note_turn(Asyncio *asyncio, const SeenTask *task)
{
	g_hash_table_insert(asyncio->turns, GSIZE_TO_POINTER(task->address),
			    GSIZE_TO_POINTER(task->turn));
}

static void settle_tasks(Asyncio *asyncio, const ScriptTasks *out)
{
	g_autoptr(GPtrArray) unsettled = g_ptr_array_new();
	if (g_hash_table_size(asyncio->turns) > 2 * asyncio->tasks->len + 1024)
		g_hash_table_remove_all(asyncio->turns);
	for (guint i = 0; i < asyncio->tasks->len; i++)
		if (!is_settled(asyncio, &g_array_index(asyncio->tasks, SeenTask, i)))
			g_ptr_array_add(unsettled, &g_array_index(asyncio->tasks, SeenTask, i));
	for (int attempt = 0; attempt < ATTEMPTS && unsettled->len; attempt++) {
		memory_begin_look(asyncio->python.memory, out->read, out->source);
		gint left = 0;
		for_each (SeenTask, task, unsettled) {
			SeenTask before = *task;
			read_task(asyncio, task);
			task->parent = before.parent;
			task->has_children = before.has_children && before.awaited == task->awaited;
			if (task->state == TASK_MISSED ||
			    (task->turn != before.turn && task->state != TASK_OVER &&
			     task->state != TASK_RUNNING))
				unsettled->pdata[left++] = task;
			else
				note_turn(asyncio, task);
		}
		g_ptr_array_set_size(unsettled, left);
	}
	for_each (SeenTask, task, unsettled)
		task->state = TASK_MISSED;
}

/* One that has moved on since it was found awaiting this task no longer stands above it. */
static const SeenTask *parent_of(const SeenTask *task)
{
	const SeenTask *parent = task->parent;
	return parent && parent->has_children && parent->state != TASK_MISSED ? parent : NULL;
}

static bool add_frames(const Asyncio *asyncio, const SeenTask *task, const ScriptTasks *out,
		       GArray *locations)
{
	for (guint i = task->keys; i-- > 0;) {
		Location location = { .named = out->frame_of(out->context,
							     &g_array_index(asyncio->keys, FrameKey,
									    task->first_key + i)) };
		if (!location.named)
			return false;
		g_array_append_val(locations, location);
	}
	return true;
}

static void report(const Asyncio *asyncio, const SeenTask *task, const ScriptTasks *out,
		   GArray *locations)
{
	const TaskSink *sink = out->sink;
	uint64_t turn = task->state == TASK_MISSED ? 0 : mix_word(task->turn, task->has_children);
	for (const SeenTask *outer = parent_of(task); turn && outer; outer = parent_of(outer))
		turn = mix_word(turn, outer->turn);
	if (task->state == TASK_OVER || sink->stays(sink->context, task->address, turn))
		return;
	if (task->has_children) {
		sink->add(sink->context, task->address, turn, NULL);
		return;
	}
	g_array_set_size(locations, 0);
	bool is_named = task->state != TASK_MISSED;
	const SeenTask *outer = task;
	for (; is_named && outer && locations->len < MAX_TASK_FRAMES; outer = parent_of(outer))
		is_named = add_frames(asyncio, outer, out, locations);
	TaskPlace place = { (Location *)locations->data,
			    locations->len,
			    task->keys,
			    outer || task->keys == MAX_TASK_FRAMES ? END_TOO_DEEP : END_ROOT,
			    task->state != TASK_WAITING,
			    task->state == TASK_RUNNING };
	if (!is_named)
		place = (TaskPlace){ .end = END_MISSED, .is_ready = true };
	sink->add(sink->context, task->address, is_named ? turn : 0, &place);
}

TasksResult python_read_tasks(void *state, const Host *host, const ScriptTasks *out)
{
	Python *python = state;
	Asyncio *asyncio = python->asyncio = python->asyncio ?: asyncio_new(python);
	if (!asyncio->is_found) {
		if (!find_asyncio(asyncio, host))
			return TASKS_ABSENT;
		asyncio->python.memory = memory_new(SWEEP_BUDGET, SWEEP_PAGES);
	}
	Memory *memory = asyncio->python.memory;
	memory_begin_look(memory, out->read, out->source);
	memory_fetch_pages(memory, asyncio->pages);
	if (!list_tasks(asyncio))
		return TASKS_TOO_MANY;
	g_array_set_size(asyncio->keys, 0);
	for (guint i = 0; i < asyncio->tasks->len; i++)
		read_task(asyncio, &g_array_index(asyncio->tasks, SeenTask, i));
	find_parents(asyncio);
	if (memory_is_exhausted(memory))
		return TASKS_TOO_MANY;
	memory_list_pages(memory, asyncio->pages);
	settle_tasks(asyncio, out);
	g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(Location));
	for (guint i = 0; i < asyncio->tasks->len; i++)
		report(asyncio, &g_array_index(asyncio->tasks, SeenTask, i), out, locations);
	return TASKS_READ;
}
