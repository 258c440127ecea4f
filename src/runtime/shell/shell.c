#include "runtime/shell/shell.h"

#include <string.h>

/* The same from bash 4.4 to 5.3 */
enum {
	CONTEXT_TABLE = 32,
	TABLE_BUCKETS = 0,
	TABLE_SIZE = 8,
	BUCKET_NEXT = 0,
	BUCKET_KEY = 8,
	BUCKET_VARIABLE = 16,
	VARIABLE_NAME = 0,
	VARIABLE_VALUE = 8,
	ELEMENT_INDEX = 0,
	ELEMENT_VALUE = 8,
	ELEMENT_NEXT = 16,
};
/* Where an array keeps its list has changed, within these. */
enum { FIRST_HEAD_OFFSET = 16, LAST_HEAD_OFFSET = 32 };
enum { MOST_BUCKETS = 1 << 16, MOST_CALLS = 1000 };

bool shell_open(Shell *shell, const Host *host)
{
	*shell = (Shell){
		host->memory,
		.line = host_symbol(host, "line_number"),
		.command_line = host_symbol(host, "line_number_for_err_trap"),
		.is_waiting = host_symbol(host, "waiting_for_child"),
		.last_child = host_symbol(host, "last_made_pid"),
		.last_background_child = host_symbol(host, "last_asynchronous_pid"),
		.is_forking = host_symbol(host, "already_making_children"),
		.globals = host_symbol(host, "global_variables"),
	};
	return shell->line && shell->command_line && shell->is_waiting && shell->last_child &&
	       shell->last_background_child && shell->is_forking && shell->globals;
}

static bool is_text(Memory *memory, uint64_t address, const char *text)
{
	char found[16];
	size_t size = strlen(text) + 1;
	return memory_read(memory, address, found, size) && !memcmp(found, text, size);
}

static bool is_named(Memory *memory, uint64_t variable, const char *name)
{
	return variable && is_text(memory, peek(memory, variable + VARIABLE_NAME), name);
}

static bool has_arrays(const Shell *shell)
{
	return is_named(shell->memory, shell->functions, "FUNCNAME") &&
	       is_named(shell->memory, shell->sources, "BASH_SOURCE") &&
	       is_named(shell->memory, shell->call_lines, "BASH_LINENO");
}

/* Through the whole table, since its hash function has changed between versions. */
static void find_arrays(Shell *shell)
{
	Memory *memory = shell->memory;
	uint64_t table = peek(memory, peek(memory, shell->globals) + CONTEXT_TABLE);
	uint64_t buckets = peek(memory, table + TABLE_BUCKETS);
	uint32_t size = MIN(peek32(memory, table + TABLE_SIZE), MOST_BUCKETS);
	for (uint64_t i = 0; i < size; i++)
		for (uint64_t bucket = peek(memory, buckets + 8 * i); bucket;
		     bucket = peek(memory, bucket + BUCKET_NEXT)) {
			uint64_t key = peek(memory, bucket + BUCKET_KEY);
			uint64_t variable = peek(memory, bucket + BUCKET_VARIABLE);
			if (is_text(memory, key, "FUNCNAME"))
				shell->functions = variable;
			else if (is_text(memory, key, "BASH_SOURCE"))
				shell->sources = variable;
			else if (is_text(memory, key, "BASH_LINENO"))
				shell->call_lines = variable;
		}
}

/* An array is a ring around a head whose index is -1. */
static uint64_t head_of(Memory *memory, uint64_t variable)
{
	uint64_t array = peek(memory, variable + VARIABLE_VALUE);
	for (uint64_t offset = FIRST_HEAD_OFFSET; offset <= LAST_HEAD_OFFSET; offset += 8) {
		uint64_t head = peek(memory, array + offset);
		if (peek(memory, head + ELEMENT_INDEX) == UINT64_MAX)
			return head;
	}
	return 0;
}

/* Of strings; NULL if it is not whole. */
static GPtrArray *read_array(Memory *memory, uint64_t variable)
{
	g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
	uint64_t head = head_of(memory, variable);
	for (uint64_t at = peek(memory, head + ELEMENT_NEXT); head && at != head;
	     at = peek(memory, at + ELEMENT_NEXT)) {
		g_autoptr(GString) value = g_string_new(NULL);
		if (values->len == MOST_CALLS || peek(memory, at + ELEMENT_INDEX) != values->len ||
		    !memory_append_c_string(memory, peek(memory, at + ELEMENT_VALUE), value))
			return NULL;
		g_ptr_array_add(values, g_strdup(value->str));
	}
	return g_steal_pointer(&values);
}

/* Earlier lines have waited for all their children but those in the background. Pids go round. */
static bool is_of_present_line(const Shell *shell, pid_t child)
{
	pid_t last = (pid_t)peek32(shell->memory, shell->last_child);
	pid_t background = (pid_t)peek32(shell->memory, shell->last_background_child);
	return background <= 0 ||
	       (background <= last ? child > background : child > background || child <= last);
}

/* Once it has forked a command, it puts back the line of what encloses that. The line of the last
 * command stays, but is not set by a `for` or a `case`, whose words can have substitutions. */
static uint32_t present_line(const Shell *shell, const ShellChild *child)
{
	Memory *memory = shell->memory;
	bool has_forked =
		child ? !child->is_read_from
		      : peek32(memory, shell->is_forking) || peek32(memory, shell->is_waiting);
	return peek32(memory, has_forked ? shell->command_line : shell->line);
}

static void frame_clear(void *frame)
{
	g_free(((ShellFrame *)frame)->function);
	g_free(((ShellFrame *)frame)->file);
}

GArray *shell_read(Shell *shell, const ShellChild *child)
{
	Memory *memory = shell->memory;
	uint32_t line = present_line(shell, child);
	if (child && !is_of_present_line(shell, child->pid))
		return NULL;
	if (!has_arrays(shell))
		find_arrays(shell);
	g_autoptr(GPtrArray) functions = read_array(memory, shell->functions);
	g_autoptr(GPtrArray) sources = read_array(memory, shell->sources);
	g_autoptr(GPtrArray) call_lines = read_array(memory, shell->call_lines);
	if (!functions || !sources || !call_lines || !sources->len ||
	    functions->len != sources->len || call_lines->len != sources->len || line > INT32_MAX ||
	    memory_is_exhausted(memory))
		return NULL;
	GArray *frames = g_array_new(FALSE, FALSE, sizeof(ShellFrame));
	g_array_set_clear_func(frames, frame_clear);
	for (guint i = 0; i < sources->len; i++) {
		ShellFrame frame = { g_strdup(functions->pdata[i]), g_strdup(sources->pdata[i]),
				     line };
		g_array_append_val(frames, frame);
		line = (uint32_t)g_ascii_strtoull(call_lines->pdata[i], NULL, 10);
	}
	return frames;
}
