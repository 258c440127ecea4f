#include "wait/kernel_side.h"

#include <string.h>

const char *read_wchan(Task *task)
{
	char name[128];
	return task_read_wchan(task, name, sizeof name) && *name && !g_str_equal(name, "0")
		       ? g_intern_string(name)
		       : NULL;
}

/* "[<0>] ext4_sync_file+0x1a4/0x3b0 [ext4]" */
GStrv parse_kernel_stack(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autoptr(GStrvBuilder) functions = g_strv_builder_new();
	for (char **line = lines; *line; line++) {
		char *space = strchr(*line, ' '), *offset = space ? strchr(space, '+') : NULL;
		if (!offset || offset == space + 1)
			continue;
		*offset = '\0';
		g_strv_builder_add(functions, space + 1);
	}
	return g_strv_builder_end(functions);
}

GStrv read_kernel_stack(const Task *task)
{
	g_autofree char *text = task_read_file(task, "stack", NULL);
	return text ? parse_kernel_stack(text) : NULL;
}
