/* Takes a shot of asyncio's tasks while their loop runs. To copy ten thousand takes milliseconds,
 * in which a busy task moves on, so the lively ones are read first, a few at a time, until two
 * reads agree. The one large copy then only has to show that the rest are where they were. */
#include "runtime/python/asyncio.h"

enum { SWEEP_PAGES = 1 << 16, SWEEP_BUDGET = 200 * MAX_TASKS, BATCH = 16, ATTEMPTS = 4 };
/* A task that is born, or moves twice in quick succession, is lively for a while. */
#define SUCCESSION_NS (250 * NS_PER_MS)
#define LIVELY_NS NS_PER_S
#define LISTING_GAP_NS NS_PER_S

static Asyncio *asyncio_new(const Python *python)
{
	Asyncio *asyncio = g_new(Asyncio, 1);
	*asyncio =
		(Asyncio){ *python, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
			   .tasks = g_ptr_array_new(), .by_handle = g_hash_table_new(NULL, NULL) };
	return asyncio;
}

static void task_free(KnownTask *task)
{
	g_array_unref(task->keys);
	g_free(task);
}

void asyncio_free(Asyncio *asyncio)
{
	if (!asyncio)
		return;
	if (asyncio->is_found)
		memory_free(asyncio->python.memory);
	for_each (KnownTask, task, asyncio->tasks)
		task_free(task);
	g_array_unref(asyncio->pages);
	g_ptr_array_unref(asyncio->tasks);
	g_hash_table_unref(asyncio->by_handle);
	g_free(asyncio);
}

typedef struct {
	Asyncio *asyncio;
	const ScriptTasks *out;
	int64_t time_ns;
	bool is_first;
} TaskShot;

static void begin_look(const TaskShot *shot)
{
	memory_begin_look(shot->asyncio->python.memory, shot->out->read, shot->out->source);
}

static void note_change(const TaskShot *shot, KnownTask *task, bool is_newborn)
{
	if (!shot->is_first && (is_newborn || shot->time_ns - task->changed_ns < SUCCESSION_NS))
		task->lively_until_ns = shot->time_ns + LIVELY_NS;
	task->changed_ns = shot->is_first ? 0 : shot->time_ns;
}

/* Returns whether it is as it was last read, or needs no second read. */
static bool read_closely(const TaskShot *shot, CallbackSearch *search, KnownTask *task,
			 bool is_first_read)
{
	TaskState before = task->seen;
	uint64_t id = task->id;
	task->seen = read_task(shot->asyncio, task, g_array_set_size(task->keys, 0));
	if (task->seen.state == TASK_OVER)
		return true;
	task->id = identify_task(shot->asyncio, task->seen.address);
	find_outer_futures(search, task);
	bool is_same =
		task->seen.turn == before.turn && task->id == id && task->seen.state != TASK_MISSED;
	if (!is_same && is_first_read)
		note_change(shot, task, task->id != id);
	return is_same || task->seen.state == TASK_RUNNING;
}

static void read_batch(const TaskShot *shot, KnownTask **tasks, guint count)
{
	for (int attempt = 0; attempt <= ATTEMPTS && count; attempt++) {
		begin_look(shot);
		g_autoptr(CallbackSearch) search = callback_search_new(shot->asyncio);
		guint left = 0;
		for (guint i = 0; i < count; i++)
			if (!read_closely(shot, search, tasks[i], attempt == 0))
				tasks[left++] = tasks[i];
		count = left;
	}
	while (count--)
		tasks[count]->seen = (TaskState){ TASK_MISSED };
}

/* It empties the array. */
static void read_in_batches(const TaskShot *shot, GPtrArray *tasks)
{
	for (guint first = 0; first < tasks->len; first += BATCH)
		read_batch(shot, (KnownTask **)tasks->pdata + first,
			   MIN(tasks->len - first, BATCH));
	g_ptr_array_set_size(tasks, 0);
}

/* Adds those that have moved. */
static void sweep(const TaskShot *shot, const GPtrArray *quiet, GPtrArray *moved)
{
	Asyncio *asyncio = shot->asyncio;
	begin_look(shot);
	memory_fetch_pages(asyncio->python.memory, asyncio->pages);
	g_autoptr(CallbackSearch) search = callback_search_new(asyncio);
	for_each (KnownTask, task, quiet) {
		TaskState seen = read_task(asyncio, task, NULL);
		if (seen.turn == task->seen.turn && seen.state == task->seen.state &&
		    seen.state != TASK_MISSED)
			find_outer_futures(search, task);
		else
			g_ptr_array_add(moved, task);
	}
	memory_list_pages(asyncio->python.memory, asyncio->pages);
}

static void forget_ended(Asyncio *asyncio)
{
	gint kept = 0;
	for_each (KnownTask, task, asyncio->tasks) {
		if (task->seen.state != TASK_OVER) {
			asyncio->tasks->pdata[kept++] = task;
			continue;
		}
		g_hash_table_remove(asyncio->by_handle, GSIZE_TO_POINTER(task->handle));
		task_free(task);
	}
	g_ptr_array_set_size(asyncio->tasks, kept);
}

static bool add_frames(const KnownTask *task, const ScriptTasks *out, GArray *locations)
{
	for (guint i = task->keys->len; i-- > 0;) {
		Location location = { .named = out->frame_of(
					      out->context,
					      &g_array_index(task->keys, FrameKey, i)) };
		if (!location.named)
			return false;
		g_array_append_val(locations, location);
	}
	return true;
}

static void report(const KnownTask *task, const ScriptTasks *out, GArray *locations)
{
	const TaskSink *sink = out->sink;
	uint64_t turn = mix_word(task->seen.turn, task->has_children);
	for (const KnownTask *outer = task->parent; outer; outer = outer->parent)
		turn = mix_word(turn, outer->seen.turn);
	if (sink->stays(sink->context, task->id, turn))
		return;
	if (task->has_children) {
		sink->add(sink->context, task->id, turn, NULL);
		return;
	}
	g_array_set_size(locations, 0);
	bool is_named = task->seen.state != TASK_MISSED;
	const KnownTask *outer = task;
	for (; is_named && outer && locations->len < MAX_TASK_FRAMES; outer = outer->parent)
		is_named = add_frames(outer, out, locations);
	TaskPlace place = { (Location *)locations->data,
			    locations->len,
			    task->keys->len,
			    outer || task->keys->len == MAX_TASK_FRAMES ? END_TOO_DEEP : END_ROOT,
			    task->seen.state != TASK_WAITING,
			    task->seen.state == TASK_RUNNING };
	if (!is_named)
		place = (TaskPlace){ .end = END_MISSED, .is_ready = true };
	sink->add(sink->context, task->id, is_named ? turn : 0, &place);
}

static int by_handle(const void *left, const void *right)
{
	return COMPARE((*(KnownTask *const *)left)->handle, (*(KnownTask *const *)right)->handle);
}

static void read_all(const TaskShot *shot)
{
	Asyncio *asyncio = shot->asyncio;
	g_autoptr(GPtrArray) lively = g_ptr_array_new();
	g_autoptr(GPtrArray) quiet = g_ptr_array_sized_new(asyncio->tasks->len);
	for_each (KnownTask, task, asyncio->tasks)
		g_ptr_array_add(!task->id || shot->time_ns < task->lively_until_ns ||
						asyncio->tasks->len <= BATCH
					? lively
					: quiet,
				task);
	read_in_batches(shot, lively);
	sweep(shot, quiet, lively);
	read_in_batches(shot, lively);
	forget_ended(asyncio);
	link_parents(asyncio->tasks);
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
	TaskShot shot = { asyncio, out, now_ns(), !asyncio->listed_ns };
	bool is_thorough = shot.time_ns - asyncio->listed_ns > LISTING_GAP_NS;
	asyncio->listed_ns = is_thorough ? shot.time_ns : asyncio->listed_ns;
	begin_look(&shot);
	list_new_tasks(asyncio, is_thorough);
	if (asyncio->tasks->len > MAX_TASKS)
		return TASKS_TOO_MANY;
	/* Neighbours in memory are then read together, which the CPU's caches reward. */
	if (is_thorough)
		g_ptr_array_sort(asyncio->tasks, by_handle);
	read_all(&shot);
	g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(Location));
	for_each (KnownTask, task, asyncio->tasks)
		report(task, out, locations);
	return TASKS_READ;
}
