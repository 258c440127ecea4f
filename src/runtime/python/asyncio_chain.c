/* Follows what a task awaits, from coroutine to coroutine. */
#include "runtime/python/asyncio.h"

/* A task's own fields follow those of a future. */
enum { FIRST_TASK_FIELD = 9, LAST_TASK_FIELD = 20 };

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

TaskState read_task(Asyncio *asyncio, const KnownTask *task, GArray *keys)
{
	uint64_t address = task->is_weak ? object_field(asyncio, task->handle, 0) : task->handle;
	if (kind_of_object(asyncio, address) != OBJECT_TASK)
		return (TaskState){ TASK_OVER };
	probe_for_coroutine(asyncio, address);
	uint32_t field = asyncio->task_coroutine;
	uint64_t object = field ? object_field(asyncio, address, field) : 0;
	uint64_t awaited = field ? object_field(asyncio, address, field - 1) : 0;
	TaskState seen = { is_pending(asyncio, awaited) ? TASK_WAITING : TASK_READY, address,
			   .awaited = awaited };
	seen.turn = mix_word(mix_word(address, awaited), seen.state);
	int depth = 0;
	for (; depth < MAX_TASK_FRAMES; depth++) {
		ObjectKind kind = kind_of_object(asyncio, object);
		if (kind == OBJECT_WRAPPER)
			kind = kind_of_object(asyncio, object = object_field(asyncio, object, 0));
		if (kind != OBJECT_COROUTINE)
			break;
		Coroutine coroutine = read_coroutine(&asyncio->python, object);
		if (coroutine.state == FINISHED || (coroutine.state == EXECUTING && depth))
			return (TaskState){ depth ? TASK_MISSED : TASK_OVER, address };
		if (keys)
			g_array_append_val(keys, coroutine.key);
		if (coroutine.state == EXECUTING)
			return (TaskState){ TASK_RUNNING, address, coroutine.key.code };
		seen.turn =
			mix_word(mix_word(seen.turn, coroutine.key.code), coroutine.key.position);
		object = coroutine.awaited;
	}
	return depth ? seen : (TaskState){ TASK_OVER };
}

/* By its name, which as a rule has its number. From 3.12 it is only that, until it is asked for. */
uint64_t identify_task(const Asyncio *asyncio, uint64_t address)
{
	uint64_t name = object_field(asyncio, address, asyncio->task_coroutine + 1);
	g_autoptr(GString) text = g_string_new(NULL);
	return mix_word(address, python_append_string(&asyncio->python, name, text)
					 ? g_str_hash(text->str)
					 : (uint32_t)object_field(asyncio, name, 1));
}
