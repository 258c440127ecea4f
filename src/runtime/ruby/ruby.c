/* Finds a thread's execution context in CRuby, and walks its control frames. */
#include "runtime/address_table.h"
#include "runtime/ruby/ruby_objects.h"

enum {
	/* An execution context begins with these. */
	CONTEXT_STACK = 0,
	CONTEXT_STACK_WORDS = 8,
	CONTEXT_TOP_FRAME = 16,
	MIN_STACK_WORDS = 256,
	MAX_STACK_WORDS = 1 << 28,

	/* An environment points at its flags, and these come before. */
	ENVIRONMENT_PARENT = 8,
	ENVIRONMENT_METHOD = 16,
	MAX_NESTED_BLOCKS = 1000,

	FLAG_LOCAL = 0x2,
	FLAG_FINISH = 0x20,
	FLAG_C_FRAME = 0x80,
	KIND_MASK = 0x7fff0001,
	KIND_METHOD = 0x11110001,
	KIND_BLOCK = 0x22220001,
	KIND_CLASS = 0x33330001,
	KIND_TOP = 0x44440001,
	KIND_C_METHOD = 0x55550001,
	KIND_C_BLOCK = 0x66660001,
	KIND_EVAL = 0x77770001,
	KIND_RESCUE = 0x78880001,
	KIND_DUMMY = 0x79990001,

	/* glibc's vector of a thread's TLS blocks has its length in the entry before the first. */
	TLS_ENTRY_BYTES = 16,
	MAX_TLS_MODULES = 256,
	MAX_TLS_BYTES = 4096,

	NAME_SEARCHES = 8,

	CONTEXT_THREAD = 48,
	THREAD_RACTOR = 24,
	RACTOR_BYTES_TO_SEARCH = 1024,
};

static OpenResult ruby_open(void *state, const Host *host, GString *version)
{
	Ruby *ruby = state;
	if (!memory_append_c_string(host->memory, host_symbol(host, "ruby_version"), version))
		return OPEN_FAILED;
	char *rest;
	uint64_t major = g_ascii_strtoull(version->str, &rest, 10);
	*ruby = (Ruby){
		.memory = host->memory,
		.layout = *rest == '.' ? ruby_layout_of(major, g_ascii_strtoull(rest + 1, NULL, 10))
				       : NULL,
		.writable_data = host->writable_data,
		.tls_size = MIN(host->tls_size, MAX_TLS_BYTES),
		.vm_variable = host_symbol(host, "ruby_current_vm_ptr"),
		.threads = address_table_new(),
		.searches_left = NAME_SEARCHES,
	};
	if (!ruby->layout)
		return OPEN_UNKNOWN_VERSION;
	ruby_find_names(ruby);
	return ruby->tls_size ? OPEN_DONE : OPEN_FAILED;
}

static void ruby_close(void *state)
{
	g_clear_pointer(&((Ruby *)state)->threads, g_hash_table_unref);
}

/* The control frames, which grow down from the end of the stack. Empty if this is no context. */
static Range frames_of(const Ruby *ruby, uint64_t context)
{
	if (context % 8)
		return (Range){ 0 };
	uint64_t start = peek(ruby->memory, context + CONTEXT_STACK);
	uint64_t words = peek(ruby->memory, context + CONTEXT_STACK_WORDS);
	uint64_t top = peek(ruby->memory, context + CONTEXT_TOP_FRAME);
	uint64_t size = start + 8 * words - top;
	if (words < MIN_STACK_WORDS || words > MAX_STACK_WORDS || size > 8 * words ||
	    size % ruby->layout->frame_size)
		return (Range){ 0 };
	return (Range){ top, size };
}

static uint32_t flags_of(const Ruby *ruby, uint64_t frame)
{
	return peek32(ruby->memory, peek(ruby->memory, frame + ruby->layout->frame_environment));
}

/* Ruby 3.3 and later export nothing that leads to the thread-local variable, so it is told by
 * what it points to: a stack whose outermost frame is a dummy. */
static bool find_context_variable(Ruby *ruby, uint64_t vector)
{
	Memory *memory = ruby->memory;
	uint64_t modules = MIN(peek(memory, vector - TLS_ENTRY_BYTES), MAX_TLS_MODULES);
	for (uint64_t module = 1; module <= modules; module++) {
		uint64_t block = peek(memory, vector + module * TLS_ENTRY_BYTES);
		for (uint64_t offset = 0; block && block % 8 == 0 && offset < ruby->tls_size;
		     offset += 8) {
			Range frames = frames_of(ruby, peek(memory, block + offset));
			uint64_t outermost =
				frames.address + frames.size - ruby->layout->frame_size;
			if (frames.size && (flags_of(ruby, outermost) & KIND_MASK) == KIND_DUMMY) {
				ruby->tls_module = module;
				ruby->tls_offset = offset;
				return true;
			}
		}
	}
	return false;
}

/* A block's method is that of the environment in which it was written. */
static uint64_t method_of(const Ruby *ruby, uint64_t environment)
{
	for (int i = 0; i < MAX_NESTED_BLOCKS && environment; i++) {
		uint32_t flags = peek32(ruby->memory, environment);
		if (flags & FLAG_LOCAL)
			return (flags & KIND_MASK) == KIND_METHOD
				       ? peek(ruby->memory, environment - ENVIRONMENT_METHOD)
				       : 0;
		environment = peek(ruby->memory, environment - ENVIRONMENT_PARENT) & ~(uint64_t)3;
	}
	return 0;
}

static bool walk_frame(Ruby *ruby, uint64_t frame, bool is_top, WalkedStack *stack)
{
	Memory *memory = ruby->memory;
	uint64_t environment = peek(memory, frame + ruby->layout->frame_environment);
	uint32_t flags = peek32(memory, environment);
	WalkedFrame raw = { 0 };
	switch (flags & KIND_MASK) {
	case KIND_C_BLOCK:
	case KIND_DUMMY:
		return true;
	case KIND_C_METHOD:
		raw.key.detail = peek(memory, environment - ENVIRONMENT_METHOD);
		return add_walked_frame(stack, raw);
	case KIND_METHOD:
	case KIND_BLOCK:
	case KIND_CLASS:
	case KIND_TOP:
	case KIND_EVAL:
	case KIND_RESCUE:
		break;
	default:
		return false;
	}
	raw.key = (FrameKey){ peek(memory, frame + ruby->layout->frame_code), peek(memory, frame),
			      method_of(ruby, environment) };
	raw.starts_loop = flags & FLAG_FINISH;
	if (flags & FLAG_C_FRAME || !raw.key.code || !raw.key.position)
		return true;
	/* From 3.4, a rescue or ensure clause takes the place of the frame that it is part of. */
	if (ruby->layout->body_parent && !is_top &&
	    (flags_of(ruby, frame - ruby->layout->frame_size) & KIND_MASK) == KIND_RESCUE)
		raw.key = (FrameKey){ 0 };
	/* An instruction is the address of its code in the loop, which has no exported name. */
	if (!ruby->loop_code && ruby_is_internal(ruby, raw.key.code, INTERNAL_CODE))
		ruby->loop_code = peek(memory, peek(memory, peek(memory, raw.key.code + CODE_BODY) +
								    BODY_INSTRUCTIONS));
	return add_walked_frame(stack, raw);
}

static WalkResult ruby_walk(void *state, const ThreadIdentity *thread, WalkedStack *stack)
{
	Ruby *ruby = state;
	Memory *memory = ruby->memory;
	if (!thread->pointer)
		return WALK_FAILED;
	uint64_t vector = peek(memory, thread->pointer + thread->tls_vector_offset);
	if (!ruby->tls_module && !find_context_variable(ruby, vector))
		return WALK_NOT_STARTED;

	uint64_t block = peek(memory, vector + ruby->tls_module * TLS_ENTRY_BYTES);
	uint64_t context = peek(memory, block + ruby->tls_offset);
	Range frames = frames_of(ruby, context);
	if (frames.size)
		remember_address(ruby->threads, context, thread->tid);
	/* From 3.3 the VM's own variable is not exported. */
	if (frames.size && !ruby->ractor)
		ruby->ractor = peek(memory, peek(memory, context + CONTEXT_THREAD) + THREAD_RACTOR);
	/* The top frame may be half written. */
	for (uint64_t offset = 0; offset < frames.size; offset += ruby->layout->frame_size)
		if (!walk_frame(ruby, frames.address + offset, offset == 0, stack) && offset > 0)
			return WALK_FAILED;
	stack->loop_code = ruby->loop_code;
	return WALK_DONE;
}

/* Each thread waits for the lock on a condition of its own, so the futex says nothing. The only
 * execution context that a ractor points to is that of the thread which last took the lock. */
static bool ruby_lock_holder(void *state, uint64_t futex, ThreadIdentity *holder)
{
	const Ruby *ruby = state;
	for (uint64_t offset = 0; offset < RACTOR_BYTES_TO_SEARCH && !holder->tid; offset += 8)
		holder->tid = (int)recall_address(ruby->threads,
						  peek(ruby->memory, ruby->ractor + offset));
	return true;
}

/* From 3.3, threads can share native ones, and have none while they wait. */
static const char *ruby_unseen_waits(void *state, char **environment)
{
	const RubyLayout *layout = ((Ruby *)state)->layout;
	bool can_share = layout->major > 3 || layout->minor >= 3;
	return can_share && g_ascii_strtoll(g_environ_getenv(environment, "RUBY_MN_THREADS") ?: "",
					    NULL, 10) > 0
		       ? UNSEEN_RUBY_THREADS
		       : NULL;
}

const Reader ruby_reader = {
	.language = LANGUAGE_RUBY,
	.versions = "3.1 to 4.0",
	.signature = "ruby_run_node",
	.state_size = sizeof(Ruby),
	.always_in_loop = true,
	.open = ruby_open,
	.close = ruby_close,
	.unseen_waits = ruby_unseen_waits,
	.walk = ruby_walk,
	.name = ruby_name,
	.lock_holder = ruby_lock_holder,
};
