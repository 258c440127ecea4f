#include "api/api.h"

/* Kept as text, from which each recorder makes options of its own. */
struct stackshot_options {
	GPtrArray *names, *values;
	View view;
};

stackshot_options *stackshot_options_new(void)
{
	stackshot_options *options = g_new0(stackshot_options, 1);
	options->names = g_ptr_array_new_with_free_func(g_free);
	options->values = g_ptr_array_new_with_free_func(g_free);
	return options;
}

void stackshot_options_free(stackshot_options *options)
{
	if (!options)
		return;
	g_ptr_array_unref(options->names);
	g_ptr_array_unref(options->values);
	view_clear(&options->view);
	g_free(options);
}

bool api_copy_record_options(const stackshot_options *options, RecordOptions *copy, GError **error)
{
	record_options_init(copy);
	for (guint i = 0; options && i < options->names->len; i++)
		if (!record_options_set(copy, options->names->pdata[i], options->values->pdata[i],
					error))
			return false;
	record_options_serve_view(copy, api_view(options));
	return true;
}

const View *api_view(const stackshot_options *options)
{
	static const View default_view;
	return options ? &options->view : &default_view;
}

static bool set_option(stackshot_options *options, const char *name, const char *value,
		       GError **error)
{
	if (!options || !name)
		return fail_usage(error, "the %s NULL", name ? "options are" : "option's name is");
	bool is_of_view = option_named(view_option_table, name);
	if (is_of_view && !view_set(&options->view, name, value, error))
		return false;
	if (is_of_view && !option_named(window_option_table, name))
		return true;
	if (g_str_equal(name, "command"))
		return fail_usage(error,
				  "a command is no option here; give it to stackshot_launch");

	g_auto(RecordOptions) trial;
	if (!api_copy_record_options(options, &trial, error) ||
	    !record_options_set(&trial, name, value, error))
		return false;
	g_ptr_array_add(options->names, g_strdup(name));
	g_ptr_array_add(options->values, g_strdup(value));
	return true;
}

int stackshot_options_set(stackshot_options *options, const char *name, const char *value)
{
	g_autoptr(GError) error = NULL;
	if (set_option(options, name, value, &error))
		return 0;
	api_fail(error);
	return -1;
}
