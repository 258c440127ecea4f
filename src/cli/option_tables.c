/* The options that several commands have in common. */
#include "cli/arguments.h"

static bool set_record_option(void *options, const char *name, const char *value, GError **error)
{
	return record_options_set(options, name, value, error);
}

static bool set_view_option(void *view, const char *name, const char *value, GError **error)
{
	return view_set(view, name, value, error);
}

static bool set_true(void *flag, const char *name, const char *value, GError **error)
{
	return *(bool *)flag = true;
}

OptionGroup target_options(RecordOptions *options)
{
	static const Option table[] = {
		{ "pid", 'p', "PID", "attach; repeats, and takes 12,34 or \"$(pidof nginx)\"" },
		{ "command", 'c', "COMMAND", "launch; shell quoting, but no shell" },
		{ NULL },
	};
	return (OptionGroup){ "Target", table, set_record_option, options };
}

OptionGroup sampling_options(RecordOptions *options)
{
	static const Option table[] = {
		{ "shots", 'n', "N",
		  "how many looks at every thread: 200 when attaching,\n1000 spread over the whole of a launched run" },
		{ "rate", 'r', "HZ",
		  "mean shots a second, at random gaps (20 attached);\nlifts the limit of 5% on what sampling costs" },
		{ "duration", 'd', "T", "sample for this long: 10, 10s, 1.5m, 250ms" },
		{ "delay", 0, "T", "wait this long first" },
		{ "children", 0, NULL, "descendants too (the default when launching)" },
		{ "no-children", 0, NULL, "no descendants (the default when attaching)" },
		{ "no-pause", 0, NULL, "never stop a thread; needs perf events" },
		{ "pause-all", 0, NULL,
		  "stop all threads together, for a consistent picture;\nthis wakes blocked threads, so it can restart\ntheir timeouts" },
		{ "native-only", 0, NULL, "no Perl, Ruby or Python frames" },
		{ "seed", 0, "N", "repeat the same random gaps" },
		{ NULL },
	};
	return (OptionGroup){ "Sampling", table, set_record_option, options };
}

OptionGroup window_options(RecordOptions *options)
{
	static const Option table[] = {
		{ "during", 0, "FUNCTION", "only while this function is running" },
		{ "begin", 0, "P", "only from P, a function or provider:probe ..." },
		{ "end", 0, "P", "... until P" },
		{ "cancel", 0, "P", "drop a window in which P comes first" },
		{ "slower-than", 0, "T", "keep only the windows that last longer" },
		{ "window-scope", 0, "S", "a window belongs to a thread (default) or process" },
		{ NULL },
	};
	return (OptionGroup){ "Windows", table, set_record_option, options };
}

OptionGroup naming_options(RecordOptions *options)
{
	static const Option table[] = {
		{ "debug-dir", 0, "DIR", "also look here for debug files; repeats" },
		{ "debuginfod", 0, NULL, "fetch missing debug files from $DEBUGINFOD_URLS" },
		{ NULL },
	};
	return (OptionGroup){ "Names", table, set_record_option, options };
}

OptionGroup view_options(View *view)
{
	static const Option table[] = {
		{ "by", 0, "KEY",
		  "rank by site (default), line, function, module,\nthread or process" },
		{ "idle", 0, NULL, "rank idle samples too" },
		{ "cpu", 0, NULL, "rank only running samples" },
		{ "thread", 0, "GLOB", "only threads of that name or id" },
		{ "focus", 0, "GLOB", "only stacks through that function" },
		{ "stacks", 0, NULL, "whole stacks, commonest first (the default with -n 1)" },
		{ "all", 0, NULL, "every row, nothing folded" },
		UNMASKED_OPTION,
		{ NULL },
	};
	return (OptionGroup){ "Views", table, set_view_option, view };
}

OptionGroup json_option(bool *json)
{
	static const Option table[] = {
		{ "json", 'j', NULL, "JSON on standard output in place of the text" },
		{ NULL },
	};
	return (OptionGroup){ "Output", table, set_true, json };
}
