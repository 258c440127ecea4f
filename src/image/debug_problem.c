#include "image/debug_problem.h"

#include <string.h>

static void problem_clear(void *problem)
{
	g_free(((DebugProblem *)problem)->message);
}

static GArray *problems_of(Image *image)
{
	static const char key;
	GArray *problems = image_attachment(image, &key);
	if (!problems) {
		problems = g_array_new(FALSE, FALSE, sizeof(DebugProblem));
		g_array_set_clear_func(problems, problem_clear);
		image_attach(image, &key, problems, (GDestroyNotify)g_array_unref);
	}
	return problems;
}

void image_add_debug_problem(Image *image, const char *code, const char *format, ...)
{
	GArray *problems = problems_of(image);
	for (guint i = 0; i < problems->len; i++)
		if (strcmp(g_array_index(problems, DebugProblem, i).code, code) == 0)
			return;
	va_list arguments;
	va_start(arguments, format);
	DebugProblem problem = { code, g_strdup_vprintf(format, arguments) };
	va_end(arguments);
	g_array_append_val(problems, problem);
}

bool image_confirm_intact(Image *image, Image *file)
{
	if (!image_is_overwritten(file))
		return true;
	image_add_debug_problem(image, "file_overwritten",
				"%s was overwritten during the run, so names and lines from it may "
				"be missing. Replace files with mv or install, not cp.",
				image_path(file));
	return false;
}

const DebugProblem *image_debug_problems(Image *image, size_t *count)
{
	const GArray *problems = problems_of(image);
	*count = problems->len;
	return (const DebugProblem *)problems->data;
}
