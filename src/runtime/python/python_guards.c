/* A threading.Lock records no owner. But a thread that is inside `with lock:` keeps the lock's
 * __exit__ on its frame's stack, and from 3.11 the table of handlers says how much is live. */
#include "runtime/python/python_layout.h"

enum { MOST_SLOTS = 256, MOST_LOCALS = 1 << 16, UNIT_BYTES = 2 };
enum { VARINT_GOES_ON = 0x40, VARINT_BITS = 0x3f };
/* From the end of an object's header */
enum { METHOD_DEFINITION = 0, METHOD_SELF = 8, DESCRIPTOR_DEFINITION = 24, LOCK_WORD = 0 };

typedef struct {
	const Python *python;
	uint64_t futex, header_size;
} Search;

static uint32_t read_varint(Memory *memory, uint64_t *at, uint64_t end)
{
	uint32_t value = 0;
	for (uint8_t byte = VARINT_GOES_ON; byte & VARINT_GOES_ON && *at < end; ++*at) {
		byte = peek8(memory, *at);
		value = value << 6 | (byte & VARINT_BITS);
	}
	return value;
}

uint32_t python_guarded_depth(Memory *memory, Range table, uint64_t offset)
{
	uint64_t at = table.address, end = at + table.size, unit = offset / UNIT_BYTES;
	while (at < end && !memory_is_exhausted(memory)) {
		uint32_t start = read_varint(memory, &at, end),
			 size = read_varint(memory, &at, end);
		read_varint(memory, &at, end); /* the handler */
		uint32_t depth = read_varint(memory, &at, end) >> 1;
		if (unit >= start && unit - start < size)
			return depth;
	}
	return 0;
}

static bool is_exit(Memory *memory, uint64_t definition)
{
	g_autoptr(GString) name = g_string_new(NULL);
	return memory_append_c_string(memory, peek(memory, definition), name) &&
	       g_str_equal(name->str, "__exit__");
}

/* The object whose __exit__ is in this slot: bound to it, or from 3.14 followed by it. */
static uint64_t guard_in(const Search *search, uint64_t slot)
{
	Memory *memory = search->python->memory;
	uint64_t object = python_reference(memory, slot), body = object + search->header_size;
	uint64_t type = object ? peek(memory, object + search->python->layout->object_type) : 0;
	if (type && type == search->python->method_type &&
	    is_exit(memory, peek(memory, body + METHOD_DEFINITION)))
		return peek(memory, body + METHOD_SELF);
	if (type && type == search->python->descriptor_type &&
	    is_exit(memory, peek(memory, body + DESCRIPTOR_DEFINITION)))
		return python_reference(memory, slot + 8);
	return 0;
}

/* A lock points to its semaphore, or later is a byte whose address its waiter notes before one. */
static bool is_waited_for(const Search *search, uint64_t lock)
{
	Memory *memory = search->python->memory;
	uint64_t word = lock + search->header_size + LOCK_WORD;
	return lock &&
	       (peek(memory, word) == search->futex || peek(memory, search->futex - 8) == word);
}

static bool frame_holds(const Search *search, uint64_t frame, const FrameKey *key)
{
	const Python *python = search->python;
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint64_t handlers = peek(memory, key->code + layout->code_handlers);
	uint32_t locals = peek32(memory, key->code + layout->code_local_count);
	if (peek(memory, handlers + layout->object_type) != python->bytes_type ||
	    locals > MOST_LOCALS)
		return false;
	Range table = { handlers + layout->bytes_data,
			peek(memory, handlers + layout->object_size) };
	uint32_t depth = python_guarded_depth(memory, table, python_offset_of(python, key));
	for (uint64_t i = 0; i < MIN(depth, MOST_SLOTS); i++)
		if (is_waited_for(search, guard_in(search, frame + layout->frame_locals +
								   8 * (locals + i))))
			return true;
	return false;
}

static bool waits_on_condition(const Python *python, const FrameKey *key)
{
	g_autoptr(GString) name = g_string_new(NULL);
	python_append_string(python, peek(python->memory, key->code + python->layout->code_name),
			     name);
	return g_str_equal(name->str, "Condition.wait");
}

/* One that waits on a condition may have let go of the lock without leaving its `with`. */
static bool thread_holds(const Search *search, uint64_t thread_state)
{
	const Python *python = search->python;
	const PythonLayout *layout = python->layout;
	Memory *memory = python->memory;
	uint64_t top = peek(memory, thread_state + python->threads.frame);
	top = layout->loop_previous ? peek(memory, top + layout->loop_frame) : top;
	for (uint64_t frame = top; frame; frame = peek(memory, frame + layout->frame_previous)) {
		FrameKey key = python_key_of(python, frame);
		if (peek(memory, key.code + layout->object_type) != python->code_type)
			continue;
		if (frame == top && waits_on_condition(python, &key))
			return false;
		if (frame_holds(search, frame, &key))
			return true;
	}
	return false;
}

void python_guard_holder(void *state, uint64_t futex, ThreadIdentity *holder)
{
	const Python *python = state;
	const PythonThreadLayout *threads = &python->threads;
	Memory *memory = python->memory;
	Search search = { python, futex, python->layout->object_size };
	if (!python->layout->code_handlers)
		return;
	for (uint64_t interpreter = peek(memory, python->runtime + threads->first_interpreter);
	     interpreter; interpreter = peek(memory, interpreter + threads->next_interpreter))
		for (uint64_t thread = peek(memory, interpreter + threads->first); thread;
		     thread = peek(memory, thread + threads->next))
			if (thread_holds(&search, thread)) {
				holder->pointer = peek(memory, thread + threads->pointer);
				return;
			}
}
