#include "core/start_stack.h"

#include <elf.h>

enum { SEARCHED_BYTES = 256 << 10, MAX_STRING_BYTES = 4096 };
enum { MAX_COMMAND_BYTES = 4096, MAX_ENVIRONMENT_BYTES = 1 << 20 };

static char **read_strings(CoreFile *core, const uint64_t *pointers, const uint64_t *end,
			   size_t most_bytes)
{
	g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
	for (size_t bytes = 0; pointers < end && *pointers && bytes < most_bytes; pointers++) {
		char text[MAX_STRING_BYTES + 1];
		size_t size = core_file_read(core, *pointers, text, MAX_STRING_BYTES);
		if (!size)
			break;
		text[size] = '\0';
		g_strv_builder_add(strings, text);
		bytes += strlen(text) + 1;
	}
	return g_strv_builder_end(strings);
}

/* Below the auxiliary vector lie the two lists of pointers, and below those the number of
 * arguments, which is the first word that is neither a pointer nor zero. */
static StartStack read_lists(CoreFile *core)
{
	uint64_t top = core_auxiliary_value(core, AT_RANDOM) / WORD_BYTES * WORD_BYTES;
	const CoreSegment *stack = core_segment_at(core, top);
	size_t size = stack ? MIN(top - stack->start, SEARCHED_BYTES) / WORD_BYTES * WORD_BYTES : 0;
	g_autofree uint64_t *words = g_malloc(size);
	if (!size || core_file_read(core, top - size, words, size) != size)
		return (StartStack){ 0 };
	const char *found = memmem(words, size, core->auxiliary->data, sizeof(Elf64_auxv_t));
	size_t end = found ? (found - (const char *)words) / WORD_BYTES : 0;
	for (size_t at = end; at-- > 0;)
		if (words[at] && words[at] < end - at - 1)
			return (StartStack){
				read_strings(core, words + at + 1, words + end, MAX_COMMAND_BYTES),
				read_strings(core, words + at + words[at] + 2, words + end,
					     MAX_ENVIRONMENT_BYTES),
			};
	return (StartStack){ 0 };
}

/* Not after it has set a title, or has reordered its arguments. */
static bool is_as_noted(char **command, const char *noted)
{
	if (!command || !command[0] || (strchr(noted, ' ') && g_str_equal(command[0], noted)))
		return false;
	g_autofree char *joined = g_strjoinv(" ", command);
	return g_str_has_prefix(joined, noted);
}

StartStack read_start_stack(CoreFile *core)
{
	StartStack start = read_lists(core);
	const char *noted = core->start_of_command ?: "";
	if (!is_as_noted(start.command, noted)) {
		g_strfreev(start.command);
		start.command = *noted ? g_strsplit(noted, " ", -1) : NULL;
	}
	start.environment = start.environment ?: g_new0(char *, 1);
	return start;
}

void start_stack_clear(StartStack *start)
{
	g_strfreev(start->command);
	g_strfreev(start->environment);
}
