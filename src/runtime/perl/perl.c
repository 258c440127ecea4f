/* Finds a thread's Perl interpreter, and walks its stacks of contexts as `caller` does. */
#include <string.h>

#include "runtime/address_table.h"
#include "runtime/perl/perl_layout.h"

static const PerlLayout layouts[] = {
#include "runtime/perl/perl_layouts.inc"
};

static const char *const op_names[OP_KIND_COUNT] = {
	"nextstate", "dbstate", "scope", "entertry", "leavesub", "leavesublv", "return",
};

enum {
	MAX_OP_NUMBER = 1 << OP_TYPE_BITS,
	CONTEXT_TYPE_MASK = 15,
	TYPE_SORT_BLOCK = 0,
	STACK_TYPE_MAIN = 1,
	KEYS_PER_BLOCK = 32,
	MAX_KEYS = 1024,
};

/* A release that was not measured is read if those before and after it agree in everything. */
static const PerlLayout *layout_of(uint32_t minor)
{
	size_t after_minor = offsetof(PerlLayout, current_op);
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		const PerlLayout *layout = &layouts[i];
		if (layout->minor == minor ||
		    (i > 0 && layout[-1].minor < minor && minor < layout->minor &&
		     memcmp((const char *)layout + after_minor,
			    (const char *)&layout[-1] + after_minor,
			    sizeof *layout - after_minor) == 0))
			return layout;
	}
	return NULL;
}

static bool find_op_numbers(Perl *perl, uint64_t names)
{
	g_autoptr(GString) name = g_string_new(NULL);
	size_t missing = OP_KIND_COUNT;
	for (uint32_t number = 1; number < MAX_OP_NUMBER && missing; number++) {
		if (!memory_append_c_string(perl->memory, peek(perl->memory, names + 8 * number),
					    g_string_truncate(name, 0)))
			return false;
		for (size_t kind = 0; kind < OP_KIND_COUNT; kind++)
			if (!perl->op_numbers[kind] && g_str_equal(name->str, op_names[kind])) {
				perl->op_numbers[kind] = number;
				missing--;
			}
	}
	return !missing;
}

static OpenResult perl_open(void *state, const Host *host, GString *version)
{
	Perl *perl = state;
	Memory *memory = host->memory;
	uint32_t major = peek8(memory, host_symbol(host, "PL_revision"));
	uint32_t minor = peek8(memory, host_symbol(host, "PL_version"));
	g_string_append_printf(version, "%u.%u.%u", major, minor,
			       peek8(memory, host_symbol(host, "PL_subversion")));
	*perl = (Perl){
		.memory = memory,
		.layout = major == 5 ? layout_of(minor) : NULL,
		.first_interpreter = host_symbol(host, "PL_curinterp"),
		.current_op = host_symbol(host, "PL_op"),
		.current_statement = host_symbol(host, "PL_curcop"),
		.current_stack = host_symbol(host, "PL_curstackinfo"),
		.compiling = host_symbol(host, "PL_compiling"),
		.interpreter_size = peek_bits(memory, host_symbol(host, "PL_interp_size"), 0, 16),
		.loop_code = host_symbol(host, "Perl_runops_standard"),
		.interpreters = address_table_new(),
	};
	if (!perl->layout)
		return OPEN_UNKNOWN_VERSION;
	if (!perl->current_statement)
		perl->thread_key = host_symbol(host, "PL_thr_key");
	if ((!perl->thread_key && !perl->current_statement) ||
	    !find_op_numbers(perl, host_symbol(host, "PL_op_name")))
		return OPEN_FAILED;
	/* An eval in a callback from C runs the rest of the callback in a loop of its own. */
	perl->loop_restarter =
		peek(memory, host_symbol(host, "PL_ppaddr") + 8 * perl->op_numbers[OP_ENTERTRY]);
	return OPEN_DONE;
}

static void perl_close(void *state)
{
	g_hash_table_unref(((Perl *)state)->interpreters);
}

typedef struct {
	const Perl *perl;
	WalkedStack *stack;
	uint64_t statement, op; /* where the frame that comes next is */
	bool at_top; /* no context has been seen yet */
	bool has_frames;
	Range around_compiling; /* saves reading each statement to see if it is PL_compiling */
} ContextWalk;

static bool add_frame(ContextWalk *walk, uint64_t code, bool starts_loop)
{
	walk->has_frames = true;
	return add_walked_frame(walk->stack, (WalkedFrame){ { code, walk->statement, walk->op },
							    .starts_loop = starts_loop });
}

static void return_to_caller(ContextWalk *walk, uint64_t context)
{
	const Perl *perl = walk->perl;
	uint64_t statement = peek(perl->memory, context + perl->layout->context_statement);
	/* BEGIN is called from PL_compiling, which has moved on to the module that is being
	 * loaded. The `use` itself is the best that is left of the place. */
	if (walk->has_frames && range_contains(walk->around_compiling, statement) &&
	    perl_is_compiling(perl, statement)) {
		walk->op = 0;
		return;
	}
	walk->statement = statement;
	walk->op = peek(perl->memory, context + perl->layout->context_return_op) | AFTER_OP;
}

static bool is_block_run_from_c(const PerlLayout *layout, uint8_t kind)
{
	uint32_t type = kind & CONTEXT_TYPE_MASK;
	return type == TYPE_SORT_BLOCK ||
	       (type == layout->type_sub && kind & layout->flag_regex_block);
}

/* What has nowhere to return to was called from C, unless it is the last op of such a block. */
static bool starts_loop(const Perl *perl, uint64_t context, bool is_lowest)
{
	const PerlLayout *layout = perl->layout;
	uint8_t kind = peek8(perl->memory, context);
	if ((kind & CONTEXT_TYPE_MASK) == layout->type_sub && kind & layout->flag_multicall)
		return true;
	return !peek(perl->memory, context + layout->context_return_op) &&
	       (is_lowest ||
		!is_block_run_from_c(layout, peek8(perl->memory, context - layout->context_size)));
}

static bool is_leaving_sub(const ContextWalk *walk)
{
	const uint32_t *numbers = walk->perl->op_numbers;
	uint32_t type = perl_op_type(walk->perl, walk->op);
	return type == numbers[OP_LEAVESUB] || type == numbers[OP_LEAVESUBLV] ||
	       type == numbers[OP_RETURN];
}

/* Perl counts a context before it fills it in and after it has undone it, so the top one may hold
 * what an earlier call left there. Until the sub's first statement, the line is the caller's. */
static bool skip_unfinished_call(ContextWalk *walk, uint64_t context)
{
	const Perl *perl = walk->perl;
	const PerlLayout *layout = perl->layout;
	Memory *memory = perl->memory;
	uint64_t body =
		perl_body(perl, peek(memory, context + layout->context_sub), layout->sv_code);
	uint32_t outer_calls = peek32(memory, context + layout->context_depth);
	if (!body || peek32(memory, body + layout->sub_depth) != outer_calls + 1) {
		if (is_leaving_sub(walk))
			return_to_caller(walk, context);
		return true;
	}
	return !outer_calls && !(peek8(memory, context) & layout->flag_multicall) &&
	       walk->statement == peek(memory, context + layout->context_statement);
}

static bool walk_context(ContextWalk *walk, uint64_t context, bool is_lowest)
{
	const Perl *perl = walk->perl;
	const PerlLayout *layout = perl->layout;
	uint8_t kind;
	if (!memory_read(perl->memory, context, &kind, 1))
		return false;
	uint32_t type = kind & CONTEXT_TYPE_MASK;
	bool is_top = walk->at_top;
	walk->at_top = false;

	if (type == TYPE_SORT_BLOCK || type == layout->type_defer ||
	    (type == layout->type_sub && kind & layout->flag_borrowed_sub))
		return add_walked_frame(walk->stack, (WalkedFrame){ .starts_loop = true });
	bool is_eval = type == layout->type_eval && !(kind & layout->flags_eval_block);
	if (!is_eval && type != layout->type_sub && type != layout->type_format)
		return true;
	if (is_top && type == layout->type_sub && skip_unfinished_call(walk, context))
		return true;
	uint64_t code = is_eval ? CODE_EVAL : peek(perl->memory, context + layout->context_sub);
	if (!add_frame(walk, code, starts_loop(perl, context, is_lowest)))
		return false;
	return_to_caller(walk, context);
	return true;
}

/* The main program runs in a block. Threads, END blocks and embedders begin with a call. */
static bool add_top_level(ContextWalk *walk, uint64_t lowest_context)
{
	const Perl *perl = walk->perl;
	if (lowest_context &&
	    (peek8(perl->memory, lowest_context) & CONTEXT_TYPE_MASK) == perl->layout->type_block)
		return add_frame(walk, CODE_MAIN, true);
	if (!walk->has_frames && perl_is_compiling(perl, walk->statement))
		return add_frame(walk, CODE_MAIN, false);
	return true;
}

static bool walk_stacks(ContextWalk *walk, uint64_t stack)
{
	const PerlLayout *layout = walk->perl->layout;
	Memory *memory = walk->perl->memory;
	for (; stack; stack = peek(memory, stack + layout->stack_previous)) {
		uint64_t contexts = peek(memory, stack + layout->stack_contexts);
		int32_t top = (int32_t)peek32(memory, stack + layout->stack_top);
		if (!contexts || top < -1)
			return false;
		for (int64_t i = top; i >= 0; i--)
			if (!walk_context(walk, contexts + i * layout->context_size, i == 0))
				return false;
		if (peek32(memory, stack + layout->stack_type) == STACK_TYPE_MAIN)
			return add_top_level(walk, top >= 0 ? contexts : 0);
	}
	return false;
}

/* pthread_getspecific: a block holds pairs of a sequence number and a value. */
static uint64_t interpreter_of(const Perl *perl, const ThreadIdentity *thread)
{
	uint32_t key = peek32(perl->memory, perl->thread_key) % MAX_KEYS;
	uint64_t block = peek(perl->memory, thread->pointer + thread->key_blocks_offset +
						    8 * (key / KEYS_PER_BLOCK));
	return block ? peek(perl->memory, block + 16 * (key % KEYS_PER_BLOCK) + 8) : 0;
}

/* `interpreter` is 0 without threads, when its fields are variables. */
static WalkResult walk_interpreter(const Perl *perl, uint64_t interpreter, WalkedStack *stack,
				   bool *has_contexts)
{
	const PerlLayout *layout = perl->layout;
	Memory *memory = perl->memory;
	uint64_t op = interpreter ? interpreter + layout->current_op : perl->current_op;
	uint64_t statement =
		interpreter ? interpreter + layout->current_statement : perl->current_statement;
	uint64_t top_stack = peek(memory, interpreter ? interpreter + layout->current_stack
						      : perl->current_stack);
	ContextWalk walk = { perl, stack, peek(memory, statement), peek(memory, op),
			     .at_top = true };
	walk.around_compiling = interpreter ? (Range){ interpreter, perl->interpreter_size }
					    : (Range){ perl->compiling, 1 };
	bool is_whole = walk_stacks(&walk, top_stack);
	*has_contexts = is_whole && !walk.at_top;
	return is_whole ? WALK_DONE : top_stack ? WALK_FAILED : WALK_NOT_STARTED;
}

/* While it creates or joins another thread, a thread points to that one's interpreter. Its own
 * is the one that it was last seen in; before that, the main thread's is taken to be the first. */
static WalkResult walk_thread(Perl *perl, const ThreadIdentity *thread, uint64_t interpreter,
			      WalkedStack *stack)
{
	bool has_contexts;
	WalkResult result = walk_interpreter(perl, interpreter, stack, &has_contexts);
	if (has_contexts) {
		remember_address(perl->interpreters, thread->tid, interpreter);
		return result;
	}
	uint64_t own = recall_address(perl->interpreters, thread->tid);
	bool is_presumed = !own && interpreter && thread->is_main;
	if (is_presumed)
		own = peek(perl->memory, perl->first_interpreter);
	if (!own || own == interpreter)
		return result;
	stack->is_presumed = is_presumed;
	g_array_set_size(stack->frames, 0);
	return walk_interpreter(perl, own, stack, &has_contexts);
}

static WalkResult perl_walk(void *state, const ThreadIdentity *thread, WalkedStack *stack)
{
	Perl *perl = state;
	stack->loop_code = perl->loop_code;
	stack->loop_restarter = perl->loop_restarter;
	if (!peek(perl->memory, perl->first_interpreter))
		return WALK_NOT_STARTED;
	if (!perl->thread_key)
		return walk_thread(perl, thread, 0, stack);
	if (!thread->pointer || !thread->key_blocks_offset)
		return WALK_FAILED;
	uint64_t interpreter = interpreter_of(perl, thread);
	return interpreter ? walk_thread(perl, thread, interpreter, stack) : WALK_DONE;
}

const Reader perl_reader = {
	.language = LANGUAGE_PERL,
	.versions = "5.26 to 5.32 and 5.36 to 5.44",
	.signature = "Perl_runops_standard",
	.state_size = sizeof(Perl),
	.open = perl_open,
	.close = perl_close,
	.walk = perl_walk,
	.name = perl_name,
	.position_is_in_code = perl_position_is_in_code,
};
