#include "image/debug_problem.h"

#include "image/open_file.h"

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
		image_attach_to_label(image, &key, problems, (GDestroyNotify)g_array_unref);
	}
	return problems;
}

static bool find_problem(const GArray *problems, WarningCode code, guint *index)
{
	for (*index = 0; *index < problems->len; ++*index)
		if (g_array_index(problems, DebugProblem, *index).code == code)
			return true;
	return false;
}

bool image_has_debug_problem(Image *image, WarningCode code)
{
	guint index;
	return find_problem(problems_of(image), code, &index);
}

void image_forget_debug_problem(Image *image, WarningCode code)
{
	guint index;
	if (find_problem(problems_of(image), code, &index))
		g_array_remove_index(problems_of(image), index);
}

void image_add_debug_problem(Image *image, WarningCode code, const char *format, ...)
{
	if (image_has_debug_problem(image, code))
		return;
	va_list arguments;
	va_start(arguments, format);
	DebugProblem problem = { code, g_strdup_vprintf(format, arguments) };
	va_end(arguments);
	g_array_append_val(problems_of(image), problem);
}

void image_note_failure_to_open(Image *image)
{
	if (is_out_of_descriptors(errno))
		image_add_debug_problem(image, WARNING_OUT_OF_DESCRIPTORS,
					OUT_OF_DESCRIPTORS_MESSAGE);
}

bool image_confirm_intact(Image *image, Image *file)
{
	if (!image_is_overwritten(file))
		return true;
	image_add_debug_problem(image, WARNING_FILE_OVERWRITTEN,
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
