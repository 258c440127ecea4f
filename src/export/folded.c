/* Folded stacks, as flamegraph.pl and its descendants read them: "main;load;read 12". */
#include <inttypes.h>
#include <string.h>

#include "export/export.h"
#include "export/flame.h"

/* Readers take a number before the count for the first count of a comparison. */
static void join_trailing_number(GString *line)
{
	char *space = strrchr(line->str, ' ');
	if (space && space[1 + strspn(space + 1, "0123456789.")] == '\0')
		*space = '_';
}

bool write_folded(const Report *report, FILE *out, GError **error)
{
	g_autoptr(Flame) flame = flame_new(report);
	g_autoptr(GString) line = g_string_new(NULL);
	for_each (FlamePath, path, flame->paths) {
		g_string_truncate(line, 0);
		for (uint32_t i = 0; i < path->depth; i++) {
			if (i)
				g_string_append_c(line, ';');
			/* The format has no escapes, and Rust has names such as [u8; 4]. */
			size_t start = line->len;
			g_string_append(line, path->labels[i]->text);
			g_strdelimit(line->str + start, ";", ':');
		}
		join_trailing_number(line);
		fprintf(out, "%s %" PRIu64 "\n", line->str, path->samples);
	}
	return true;
}
