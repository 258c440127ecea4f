#include "options/options.h"

#include <limits.h>
#include <string.h>

#include "base/quantities.h"
#include "options/command_text.h"
#include "process/cgroup_tree.h"

/* Larger seeds would not survive tools that read JSON numbers as doubles. */
#define MAX_SEED ((INT64_C(1) << 53) - 1)
#define SPACES " \t\r\n"

void record_options_init(RecordOptions *options)
{
	*options = (RecordOptions){
		.pids = g_array_new(FALSE, FALSE, sizeof(pid_t)),
		.selectors = g_ptr_array_new_with_free_func((GDestroyNotify)selector_free),
		.children = -1,
		.seed = -1,
	};
}

void record_options_clear(RecordOptions *options)
{
	g_clear_pointer(&options->pids, g_array_unref);
	g_clear_pointer(&options->selectors, g_ptr_array_unref);
	g_strfreev(options->launch.argv);
	wanted_values_clear(&options->values);
	g_free(options->core);
	g_free(options->sysroot);
	g_strfreev(options->debug.directories);
	g_free(options->windows.begin);
	g_free(options->windows.end);
	g_free(options->windows.cancel);
	g_free(options->windows.during);
}

static bool set_rate(void *target, const char *name, const char *value, GError **error)
{
	RecordOptions *options = target;
	double rate_hz;
	g_autofree char *unit = split_quantity(value, &rate_hz);
	if (!(rate_hz >= 0.001 && rate_hz <= MAX_RATE_HZ) || (*unit && !g_str_equal(unit, "hz")))
		return fail_usage(error, "--rate takes shots a second, from 0.001 to %d, not '%s'",
				  MAX_RATE_HZ, value);
	options->rate_hz = rate_hz;
	return true;
}

static bool add_numbers(RecordOptions *options, const char *text, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(text, SPACES, -1);
	for (char **word = words; *word; word++) {
		gint64 number;
		if (!**word)
			continue;
		if (!g_ascii_string_to_signed(*word, 10, 1, INT_MAX, &number, NULL))
			return fail_usage(error, "--pid takes process ids from 1, not '%s'", *word);
		pid_t pid = (pid_t)number;
		g_array_append_val(options->pids, pid);
	}
	return true;
}

static bool is_pid_file(const char *text)
{
	return strchr(text, '/') || g_str_has_suffix(text, ".pid");
}

static bool add_pids(void *target, const char *name, const char *value, GError **error)
{
	RecordOptions *options = target;
	guint before = options->pids->len + options->selectors->len;
	g_auto(GStrv) items = g_strsplit(value, ",", -1);
	for (char **item = items; *item; item++) {
		const char *text = g_strstrip(*item);
		if (text[strspn(text, G_CSET_DIGITS "+-" SPACES)])
			g_ptr_array_add(options->selectors,
					selector_new(is_pid_file(text) ? SELECT_BY_PID_FILE
								       : SELECT_BY_NAME,
						     text));
		else if (!add_numbers(options, text, error))
			return false;
	}
	return options->pids->len + options->selectors->len > before ||
	       fail_usage(error, "--pid was given no process id; is the program running?");
}

static bool add_cgroup(void *target, const char *name, const char *value, GError **error)
{
	RecordOptions *options = target;
	g_autofree char *wanted = g_strstrip(g_strdup(value));
	if (!*wanted)
		return fail_usage(error, "--cgroup was given no name; is the container running?");
	g_autofree char *folder = cgroup_find(CGROUP_MOUNT, wanted, error);
	if (folder)
		g_ptr_array_add(options->selectors, selector_new(SELECT_BY_CGROUP, folder));
	return folder;
}

static bool set_command(void *target, const char *name, const char *value, GError **error)
{
	RecordOptions *options = target;
	if (options->launch.argv)
		return fail_usage(error, "only one command can be launched");
	options->launch.argv = split_command(value, error);
	return options->launch.argv;
}

static bool set_method(RecordOptions *options, Method method, GError **error)
{
	if (options->method != METHOD_PAUSE && options->method != method)
		return fail_usage(error, "--no-pause and --pause-all are opposites; choose one");
	options->method = method;
	return true;
}

static bool add_debug_directory(void *target, const char *name, const char *value, GError **error)
{
	DebugOptions *debug = target;
	if (!g_file_test(value, G_FILE_TEST_IS_DIR))
		return fail_usage(error, "--debug-dir takes a directory, and '%s' is none", value);
	guint count = debug->directories ? g_strv_length(debug->directories) : 0;
	debug->directories = g_renew(char *, debug->directories, count + 2);
	debug->directories[count] = g_canonicalize_filename(value, NULL);
	debug->directories[count + 1] = NULL;
	return true;
}

static bool set_path(void *target, const char *name, const char *value, GError **error)
{
	char **path = target;
	if (*path)
		return fail_usage(error, "--%s can be given only once", name);
	*path = g_strdup(value);
	return **path || fail_usage(error, "--%s was given no path", name);
}

static bool set_edge(void *target, const char *name, const char *value, GError **error)
{
	char **edge = target;
	if (*edge)
		return fail_usage(error, "--%s can be given only once", name);
	*edge = g_strstrip(g_strdup(value));
	return **edge || fail_usage(error, "--%s needs the name of a function or probe", name);
}

static bool set_window_scope(void *target, const char *name, const char *value, GError **error)
{
	WindowOptions *windows = target;
	windows->process_scope = !g_ascii_strcasecmp(value, "process");
	return windows->process_scope || !g_ascii_strcasecmp(value, "thread") ||
	       fail_usage(error, "--window-scope takes thread or process, not '%s'", value);
}

static bool set_no_pause(void *options, const char *name, const char *value, GError **error)
{
	return set_method(options, METHOD_NO_PAUSE, error);
}

static bool set_pause_all(void *options, const char *name, const char *value, GError **error)
{
	return set_method(options, METHOD_PAUSE_ALL, error);
}

static bool set_children(void *children, const char *name, const char *value, GError **error)
{
	*(int *)children = 1;
	return true;
}

static bool set_no_children(void *children, const char *name, const char *value, GError **error)
{
	*(int *)children = 0;
	return true;
}

static bool set_shots(void *shots, const char *name, const char *value, GError **error)
{
	int64_t number = 0;
	bool is_valid = parse_integer(name, value, 1, MAX_SHOTS, &number, error);
	*(uint32_t *)shots = (uint32_t)number;
	return is_valid;
}

static bool set_seed(void *seed, const char *name, const char *value, GError **error)
{
	return parse_integer(name, value, 0, MAX_SEED, seed, error);
}

static bool set_duration(void *duration_ns, const char *name, const char *value, GError **error)
{
	return parse_duration(name, value, false, duration_ns, error);
}

static bool set_duration_or_zero(void *duration_ns, const char *name, const char *value,
				 GError **error)
{
	return parse_duration(name, value, true, duration_ns, error);
}

const Option target_option_table[] = {
	{ "pid", 'p', "PID", "attach; takes 12,34, a name, a glob or a pid file,\nand repeats",
	  add_pids },
	{ "cgroup", 0, "PATH",
	  "every process of a cgroup, a systemd unit or\na container, also later ones",
	  add_cgroup },
	{ "command", 'c', "COMMAND", "launch; shell quoting, but no shell", set_command },
	{ NULL },
};

const Option core_option_table[] = {
	{ "core", 0, "FILE", "every thread's stack from a core, plain or .zst", set_path,
	  offsetof(RecordOptions, core) },
	{ "sysroot", 0, "DIR", "where the core's binaries are, if not in their place", set_path,
	  offsetof(RecordOptions, sysroot) },
	{ NULL },
};

const Option sampling_option_table[] = {
	{ "shots", 'n', "N",
	  "how many looks at every thread: 200 when attaching,\n1000 spread over the whole of a launched run",
	  set_shots, offsetof(RecordOptions, shots) },
	{ "rate", 'r', "HZ",
	  "mean shots a second, at random gaps (20 attached);\nlifts the limit of 5% on what sampling costs",
	  set_rate },
	{ "duration", 'd', "T", "sample for this long: 10, 10s, 1.5m, 250ms", set_duration,
	  offsetof(RecordOptions, duration_ns) },
	{ "delay", 0, "T", "wait this long first", set_duration_or_zero,
	  offsetof(RecordOptions, delay_ns) },
	{ "children", 0, NULL, "descendants too (the default when launching)", set_children,
	  offsetof(RecordOptions, children) },
	{ "no-children", 0, NULL, "no descendants (the default when attaching)", set_no_children,
	  offsetof(RecordOptions, children) },
	{ "no-pause", 0, NULL, "never stop a thread; needs perf events", set_no_pause },
	{ "pause-all", 0, NULL,
	  "stop all threads together, for a consistent picture;\nthis wakes blocked threads, so it can restart\ntheir timeouts",
	  set_pause_all },
	{ "native-only", 0, NULL, "no frames or tasks of other languages", set_true,
	  offsetof(RecordOptions, native_only) },
	{ "seed", 0, "N", "repeat the same random gaps", set_seed, offsetof(RecordOptions, seed) },
	{ NULL },
};

const Option window_option_table[] = {
	{ "during", 0, "FUNCTION", "only while this function is running", set_edge,
	  offsetof(RecordOptions, windows.during) },
	{ "begin", 0, "P", "only from P, a function or provider:probe ...", set_edge,
	  offsetof(RecordOptions, windows.begin) },
	{ "end", 0, "P", "... until P", set_edge, offsetof(RecordOptions, windows.end) },
	{ "cancel", 0, "P", "drop a window in which P comes first", set_edge,
	  offsetof(RecordOptions, windows.cancel) },
	{ "slower-than", 0, "T", "keep only the windows that last longer", set_duration_or_zero,
	  offsetof(RecordOptions, windows.slower_than_ns) },
	{ "window-scope", 0, "S", "a window belongs to a thread (default) or process",
	  set_window_scope, offsetof(RecordOptions, windows) },
	{ NULL },
};

const Option naming_option_table[] = {
	{ "debug-dir", 0, "DIR", "also look here for debug files; repeats", add_debug_directory,
	  offsetof(RecordOptions, debug) },
	{ "debuginfod", 0, NULL, "fetch missing debug files from $DEBUGINFOD_URLS", set_true,
	  offsetof(RecordOptions, debug.debuginfod) },
	{ NULL },
};

bool record_options_set(RecordOptions *options, const char *name, const char *value, GError **error)
{
	const Option *const tables[] = { target_option_table, core_option_table,
					 sampling_option_table, window_option_table,
					 naming_option_table };
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		const Option *option = option_named(tables[i], name);
		if (option && !option->value == !value)
			return option_set(option, options, value, error);
	}
	return fail_usage(error, "--%s is not an option, or %s", name,
			  value ? "takes no value" : "needs a value");
}

void record_options_serve_view(RecordOptions *options, const View *view)
{
	wanted_values_copy(&view->values, &options->values);
	options->unmasked = view->unmasked;
	options->debug.with_locations = wants_values(&options->values);
}

static bool check_core(const RecordOptions *options, GError **error)
{
	if (!options->core)
		return !options->sysroot ||
		       fail_usage(error, "--sysroot is for the binaries of a core; add --core");
	if (attaches(options) || options->launch.argv)
		return fail_usage(error, "--core takes the place of -p, --cgroup and a command");
	bool takes_time = options->shots > 1 || options->rate_hz || options->duration_ns ||
			  options->delay_ns || has_windows(options);
	return !takes_time || fail_usage(error, "a core holds one moment, so leave out -n, -r, -d, "
						"--delay and windows");
}

bool record_options_check(const RecordOptions *options, GError **error)
{
	const WindowOptions *windows = &options->windows;
	if (!check_core(options, error))
		return false;
	if (attaches(options) && options->launch.argv)
		return fail_usage(error, "give either -p or --cgroup, or a command, not both");
	if (windows->during && (windows->begin || windows->end))
		return fail_usage(error,
				  "--during takes the place of --begin and --end; choose one");
	if (!windows->begin != !windows->end)
		return fail_usage(error,
				  "--begin and --end go together; for one function, use --during");
	if (!has_windows(options) && (windows->cancel || windows->process_scope))
		return fail_usage(error, "--cancel and --window-scope need windows: "
					 "add --during, or --begin and --end");
	if (options->shots && options->duration_ns && !options->rate_hz && !options->launch.argv &&
	    options->shots * 1e9 / (double)options->duration_ns > MAX_RATE_HZ)
		return fail_usage(error,
				  "that is more than %d shots a second; lower -n or raise -d",
				  MAX_RATE_HZ);
	return true;
}
