#include "runtime/perf_map/jit_name.h"

/* Cuts ":12" off the end. */
static bool take_trailing_number(char *text, uint32_t *number)
{
	char *colon = strrchr(text, ':');
	guint64 value;
	if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, INT32_MAX, &value, NULL))
		return false;
	*colon = '\0';
	*number = value;
	return true;
}

/* Both a function's name and a path can hold spaces. */
static char *space_before_path(char *text)
{
	char *space = strstr(text, " /");
	if (!space)
		space = strstr(text, " file://");
	return space ? space : strrchr(text, ' ');
}

/* "JS:*fib /srv/app.js:12:3". The mark tells the compiler's tier, which is left out so that a
 * function has one row. */
static void parse_v8(char *text, Frame *frame)
{
	static const char *const kinds[] = { "JS:",	"LazyCompile:",		"Function:",
					     "Script:", "InterpretedFunction:", "Eval:" };
	size_t i = 0;
	while (i < G_N_ELEMENTS(kinds) && !g_str_has_prefix(text, kinds[i]))
		i++;
	if (i == G_N_ELEMENTS(kinds))
		return;
	text += strlen(kinds[i]);
	text += strspn(text, "*~^+'");

	uint32_t line;
	char *space = space_before_path(text);
	if (space && take_trailing_number(space, &line)) {
		take_trailing_number(space, &line); /* from node 20 on, the first was a column */
		*space++ = '\0';
		frame->file =
			g_str_has_prefix(space, "file://") ? space + strlen("file://") : space;
		frame->line = line;
	}
	frame->function = frame->full_name = *text ? text : "(anonymous)";
}

const Frame *jit_frame_named(FramePool *pool, const char *name)
{
	Frame frame = { .function = name, .full_name = name, .language = LANGUAGE_JIT };
	g_autofree char *parts = g_strdup(name);
	parse_v8(parts, &frame);
	return frame_pool_add_script(pool, &frame);
}
