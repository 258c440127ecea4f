/* Where CPython keeps what we read. Numbers are offsets in bytes unless named otherwise, and 0
 * where a version lacks the field. */
#pragma once

#include "runtime/interpreter.h"

typedef struct {
	uint32_t first_interpreter, next_interpreter;
	uint32_t first, next, pointer, tid, frame, modules;
} PythonThreadLayout;

typedef struct {
	uint32_t minor;
	bool free_threaded;
	/* The process publishes these offsets, and `threads` says where in _PyRuntime. */
	bool published;
	PythonThreadLayout threads;
	uint32_t loop_frame, loop_previous; /* of a _PyCFrame */
	uint32_t frame_previous, frame_code, frame_position, frame_copy_index;
	uint32_t frame_locals;
	uint32_t frame_entry, entry_value; /* a byte, and its least value in an entry frame */
	uint32_t code_name, code_file, code_lines, code_first_line, code_handlers, code_local_count;
	uint32_t code_instructions, code_first_traceable, code_copies, copies_entries;
	uint32_t object_type, object_size, bytes_data;
	uint32_t string_length, string_kind_bit, string_ascii_data, string_wide_data;
	uint32_t type_size, type_dict_offset, type_keys, dict_keys, dict_values, values_first;
	uint32_t keys_index_size, keys_kind, keys_count, keys_index;
	uint32_t type_name, type_base, set_mask, set_table, tuple_items, function_code,
		function_closure;
	/* Up to 3.10 a coroutine points to its frame, and the state is the frame's. */
	uint32_t coroutine_frame, coroutine_state, state_executing, state_unstarted;
	uint32_t frame_stack, frame_top;
	uint32_t code_argument_count, code_keyword_count, code_flags, code_local_names;
	uint32_t code_cell_names, code_plain_locals, type_flags, type_members;
} PythonLayout;

typedef struct {
	Memory *memory;
	const PythonLayout *layout;
	PythonThreadLayout threads;
	uint64_t runtime, code_type, string_type, bytes_type, method_type, descriptor_type,
		loop_code;
	GHashTable *thread_states; /* by thread id */
	struct Asyncio *asyncio; /* NULL until tasks are first asked for */
} Python;

/* A key's code is a code object. Its position is f_lasti up to 3.10 and then the address of an
 * instruction, in the thread-local copy of the bytecode whose index is the detail. */
bool python_name(void *state, const FrameKey *key, FrameText *text);
FrameKey python_key_of(const Python *python, uint64_t frame);
/* Of its instruction, in bytes; negative in a frame that has not begun. */
int64_t python_offset_of(const Python *python, const FrameKey *key);

/* From 3.14, the low bits of a frame's references are flags. */
static inline uint64_t python_reference(Memory *memory, uint64_t address)
{
	return peek(memory, address) & ~(uint64_t)7;
}

/* False unless the object is a string. */
bool python_append_string(const Python *python, uint64_t string, GString *text);
/* The same for a string of any length, or of a subclass: so many characters at most. */
bool python_append_start(const Python *python, uint64_t string, uint64_t most, GString *text);
/* These give 0 if there is none of that name. */
uint64_t python_attribute(const Python *python, uint64_t object, const char *name);
uint64_t python_dict_item(const Python *python, uint64_t dict, const char *name);
/* Only the first of its items are searched then. */
bool python_dict_is_too_large(const Python *python, uint64_t dict);
/* The name of the Thread whose method this frame runs. */
bool python_thread_name(void *state, const char *root_function, uint64_t root_object,
			GString *name);

extern const ValueReader python_values;

TasksResult python_read_tasks(void *state, const Host *host, const ScriptTasks *out);
void asyncio_free(struct Asyncio *asyncio);

bool python_lock_holder(void *state, uint64_t futex, ThreadIdentity *holder);
void python_guard_holder(void *state, uint64_t futex, ThreadIdentity *holder);
/* How many slots of its stack a frame keeps if the instruction at this offset raises. */
uint32_t python_guarded_depth(Memory *memory, Range table, uint64_t offset);

/* The line of the instruction at this offset in bytes, or 0 if it has none. */
uint32_t python_line_at(Memory *memory, uint32_t minor, Range table, uint32_t first_line,
			uint64_t offset);
