/* Finds a thread's state in CPython, and walks its frames. */
#include <string.h>

#include "runtime/address_table.h"
#include "runtime/python/python_layout.h"

static const PythonLayout layouts[] = {
#include "runtime/python/python_layouts.inc"
};

enum {
	MAX_PUBLISHED_OFFSET = 1 << 20,
	/* _Py_DebugOffsets starts with a cookie, the version and this flag. */
	PUBLISHED_FREE_THREADED = 16,
};

/* Py_Version came with 3.11. Before it, each release is told by a function that it added. */
static uint32_t read_minor(const Host *host, GString *version)
{
	uint64_t symbol = host_symbol(host, "Py_Version");
	if (symbol) {
		uint32_t hex = peek32(host->memory, symbol);
		g_string_append_printf(version, "%u.%u.%u", hex >> 24, hex >> 16 & 255,
				       hex >> 8 & 255);
		return hex >> 24 == 3 ? hex >> 16 & 255 : 0;
	}
	uint32_t minor = host_symbol(host, "Py_NewRef")		? 10
			 : host_symbol(host, "PyFrame_GetBack") ? 9
								: 0;
	if (minor)
		g_string_append_printf(version, "3.%u", minor);
	else
		g_string_append(version, "3.8 or older");
	return minor;
}

static bool read_published_offsets(Python *python)
{
	char cookie[8];
	memory_read(python->memory, python->runtime, cookie, sizeof cookie);
	if (memcmp(cookie, "xdebugpy", sizeof cookie) != 0)
		return false;
	PythonThreadLayout *threads = &python->threads;
	uint32_t *fields[] = { &threads->first_interpreter,
			       &threads->next_interpreter,
			       &threads->first,
			       &threads->next,
			       &threads->pointer,
			       &threads->tid,
			       &threads->frame,
			       &threads->modules };
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		uint64_t offset = peek(python->memory, python->runtime + *fields[i]);
		if (offset > MAX_PUBLISHED_OFFSET || offset % 8)
			return false;
		*fields[i] = offset;
	}
	return true;
}

static OpenResult python_open(void *state, const Host *host, GString *version)
{
	Python *python = state;
	*python = (Python){
		.memory = host->memory,
		.runtime = host_symbol(host, "_PyRuntime"),
		.code_type = host_symbol(host, "PyCode_Type"),
		.string_type = host_symbol(host, "PyUnicode_Type"),
		.bytes_type = host_symbol(host, "PyBytes_Type"),
		.method_type = host_symbol(host, "PyCFunction_Type"),
		.descriptor_type = host_symbol(host, "PyMethodDescr_Type"),
		.loop_code = host_symbol(host, "_PyEval_EvalFrameDefault"),
		.thread_states = address_table_new(),
	};
	uint32_t minor = read_minor(host, version);
	bool free_threaded =
		minor >= 13 && peek(host->memory, python->runtime + PUBLISHED_FREE_THREADED) == 1;
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
		if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
			python->layout = &layouts[i];
	if (!python->layout)
		return OPEN_UNKNOWN_VERSION;

	python->threads = python->layout->threads;
	if (!python->runtime || !python->code_type || !python->string_type || !python->bytes_type ||
	    (python->layout->published && !read_published_offsets(python)))
		return OPEN_FAILED;
	return OPEN_DONE;
}

static void python_close(void *state)
{
	Python *python = state;
	g_hash_table_unref(python->thread_states);
	asyncio_free(python->asyncio);
}

FrameKey python_key_of(const Python *python, uint64_t frame)
{
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint64_t position = frame + layout->frame_position;
	return (FrameKey){
		.code = python_reference(memory, frame + layout->frame_code),
		.position = layout->minor <= 10 ? peek32(memory, position) : peek(memory, position),
		.detail =
			layout->code_copies ? peek32(memory, frame + layout->frame_copy_index) : 0,
	};
}

/* Up to 3.10 every frame has a call of the loop to itself. 3.11 flags the frames that have, and
 * keeps a list of the calls, from `loop`, on the native stack. From 3.12 each call puts a frame
 * with no code of the user's there. */
static bool walk_frames(const Python *python, uint64_t frame, uint64_t loop, WalkedStack *stack)
{
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint64_t root = 0;
	while (frame) {
		uint64_t previous;
		if (frame % 8 || !memory_read(memory, frame + layout->frame_previous, &previous,
					      sizeof previous))
			return false;
		WalkedFrame raw = { .starts_loop = layout->minor <= 10 ||
						   peek8(memory, frame + layout->frame_entry) >=
							   layout->entry_value };
		if (raw.starts_loop && layout->minor >= 12) {
			raw.loop_stack_address = frame;
		} else {
			raw.key = python_key_of(python, frame);
			root = raw.address = frame;
		}
		if (raw.starts_loop && layout->minor == 11) {
			raw.loop_stack_address = loop;
			loop = peek(memory, loop + layout->loop_previous);
		}
		if (!add_walked_frame(stack, raw))
			return false;
		frame = previous;
	}
	if (root)
		stack->root_object = python_reference(memory, root + layout->frame_locals);
	return true;
}

static bool walk_thread_state(const Python *python, uint64_t thread_state, WalkedStack *stack)
{
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint64_t top = peek(memory, thread_state + python->threads.frame);
	if (!layout->loop_previous)
		return walk_frames(python, top, 0, stack);

	/* A call of the loop joins the list a moment before it fills in its frame. */
	guint length = stack->frames->len;
	if (walk_frames(python, peek(memory, top + layout->loop_frame), top, stack))
		return true;
	g_array_set_size(stack->frames, length);
	top = peek(memory, top + layout->loop_previous);
	return top && walk_frames(python, peek(memory, top + layout->loop_frame), top, stack);
}

static bool names_thread(const Python *python, uint64_t thread_state, const ThreadIdentity *thread)
{
	if (thread->pointer)
		return peek(python->memory, thread_state + python->threads.pointer) ==
		       thread->pointer;
	return peek(python->memory, thread_state + python->threads.tid) == (uint64_t)thread->tid;
}

/* Where on a native stack the state's innermost loop is, or 0. */
static uint64_t place_of_loop(const Python *python, uint64_t thread_state)
{
	const PythonLayout *layout = python->layout;
	uint64_t frame = peek(python->memory, thread_state + python->threads.frame);
	if (layout->loop_previous)
		return frame;
	while (frame && peek8(python->memory, frame + layout->frame_entry) < layout->entry_value)
		frame = peek(python->memory, frame + layout->frame_previous);
	return frame;
}

/* A state names the thread that made it, and servers with subinterpreters lend it to another. So
 * where it can be told, a state belongs to the thread on whose stack it runs. From 3.13 that is too
 * dear to find out for every state. */
static bool belongs_to(const Python *python, uint64_t thread_state, const ThreadIdentity *thread)
{
	const PythonLayout *layout = python->layout;
	if (!thread->stack.size || layout->minor <= 10)
		return names_thread(python, thread_state, thread);
	return (layout->loop_previous || names_thread(python, thread_state, thread)) &&
	       range_contains(thread->stack, place_of_loop(python, thread_state));
}

static bool has_frames(const Python *python, uint64_t thread_state)
{
	uint64_t top = peek(python->memory, thread_state + python->threads.frame);
	return python->layout->loop_previous
		       ? peek(python->memory, top + python->layout->loop_previous)
		       : top;
}

/* The thread's state in this interpreter, if it is running anything; else 0. */
static uint64_t find_state(const Python *python, uint64_t interpreter, const ThreadIdentity *thread)
{
	uint64_t state = peek(python->memory, interpreter + python->threads.first);
	while (state && !(belongs_to(python, state, thread) && has_frames(python, state)))
		state = peek(python->memory, state + python->threads.next);
	return state;
}

static WalkResult python_walk(void *state, const ThreadIdentity *thread, WalkedStack *stack)
{
	Python *python = state;
	Memory *memory = python->memory;
	const PythonThreadLayout *threads = &python->threads;
	stack->loop_code = python->loop_code;
	uint64_t interpreter = peek(memory, python->runtime + threads->first_interpreter);
	if (!interpreter)
		return WALK_NOT_STARTED;
	if (!thread->pointer && !threads->tid)
		return WALK_FAILED;

	/* The list of a thousand threads is too long to follow in a pause. A state that has been
	 * freed since has no frames, or is another thread's. */
	uint64_t known = recall_address(python->thread_states, thread->tid);
	if (known && !peek(memory, interpreter + threads->next_interpreter) &&
	    belongs_to(python, known, thread) && walk_thread_state(python, known, stack) &&
	    stack->frames->len)
		return WALK_DONE;
	g_array_set_size(stack->frames, 0);

	stack->is_presumed = python->layout->minor <= 10 &&
			     peek(memory, interpreter + threads->next_interpreter);
	/* The newest comes first, as it would in a thread that has called into a subinterpreter. */
	for (; interpreter; interpreter = peek(memory, interpreter + threads->next_interpreter)) {
		uint64_t thread_state = find_state(python, interpreter, thread);
		if (!thread_state)
			continue;
		if (!walk_thread_state(python, thread_state, stack))
			return WALK_FAILED;
		remember_address(python->thread_states, thread->tid, thread_state);
	}
	return WALK_DONE;
}

const Reader python_reader = {
	.language = LANGUAGE_PYTHON,
	.versions = "3.9 to 3.14",
	.signature = "PyEval_EvalCode",
	.state_size = sizeof(Python),
	.open = python_open,
	.close = python_close,
	.walk = python_walk,
	.name = python_name,
	.thread_name = python_thread_name,
	.lock_holder = python_lock_holder,
	.guard_holder = python_guard_holder,
	.read_tasks = python_read_tasks,
	.trampoline_prefix = "py::",
	.values = &python_values,
};
