/* The options that several commands have in common. */
#include "cli/arguments.h"

static bool set_record_option(void *options, const char *name, const char *value, GError **error)
{
	return record_options_set(options, name, value, error);
}

static bool set_view_option(void *view, const char *name, const char *value, GError **error)
{
	return view_set(view, name, value, error) && stretch_check(&((View *)view)->stretch, error);
}

OptionGroup target_options(RecordOptions *options)
{
	return (OptionGroup){ "Target", target_option_table, set_record_option, options };
}

OptionGroup core_options(RecordOptions *options)
{
	return (OptionGroup){ "Core files", core_option_table, set_record_option, options };
}

OptionGroup sampling_options(RecordOptions *options)
{
	return (OptionGroup){ "Sampling", sampling_option_table, set_record_option, options };
}

OptionGroup window_options(RecordOptions *options)
{
	return (OptionGroup){ "Windows", window_option_table, set_record_option, options };
}

OptionGroup naming_options(RecordOptions *options)
{
	return (OptionGroup){ "Names", naming_option_table, set_record_option, options };
}

OptionGroup view_options(View *view)
{
	return (OptionGroup){ "Views", view_option_table, set_view_option, view };
}

OptionGroup json_option(bool *json)
{
	static const Option table[] = {
		JSON_OPTION,
		{ NULL },
	};
	return (OptionGroup){ "Output", table, set_true, json };
}
