#include "options/options.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* Larger seeds would not survive tools that read JSON numbers as doubles. */
#define MAX_SEED ((INT64_C(1) << 53) - 1)
#define MAX_DURATION_SECONDS (366 * 86400.0)

void record_options_init(RecordOptions *options)
{
	*options = (RecordOptions){
		.pids = g_array_new(FALSE, FALSE, sizeof(pid_t)),
		.children = -1,
		.seed = -1,
	};
}

void record_options_clear(RecordOptions *options)
{
	g_clear_pointer(&options->pids, g_array_unref);
	g_strfreev(options->launch.argv);
	g_strfreev(options->debug.directories);
	g_free(options->windows.begin);
	g_free(options->windows.end);
	g_free(options->windows.cancel);
	g_free(options->windows.during);
}

static bool parse_integer(const char *name, const char *value, int64_t least, int64_t most,
			  int64_t *number, GError **error)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(value));
	return g_ascii_string_to_signed(trimmed, 10, least, most, number, NULL) ||
	       fail_usage(error,
			  "--%s takes a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT
			  ", not '%s'",
			  name, least, most, value);
}

/* Returns what follows the number, in lower case and without spaces around it. */
static char *split_quantity(const char *value, double *number)
{
	char *unit;
	*number = g_ascii_strtod(value, &unit);
	if (unit == value)
		*number = NAN;
	return g_strstrip(g_ascii_strdown(unit, -1));
}

static bool parse_duration(const char *name, const char *value, bool may_be_zero,
			   int64_t *duration_ns, GError **error)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 },      { "s", 1 },  { "sec", 1 },  { "ms", 1e-3 }, { "us", 1e-6 },
		      { "µs", 1e-6 }, { "m", 60 }, { "min", 60 }, { "h", 3600 } };
	double number, seconds = NAN;
	g_autofree char *unit = split_quantity(value, &number);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (g_str_equal(unit, units[i].name))
			seconds = number * units[i].seconds;
	if (!(seconds >= (may_be_zero ? 0 : 1e-6) && seconds <= MAX_DURATION_SECONDS))
		return fail_usage(error,
				  "--%s takes a time such as 10, 10s, 1.5m or 250ms, not '%s'",
				  name, value);
	*duration_ns = llround(seconds * 1e9);
	return true;
}

static bool set_rate(RecordOptions *options, const char *value, GError **error)
{
	double rate_hz;
	g_autofree char *unit = split_quantity(value, &rate_hz);
	if (!(rate_hz >= 0.001 && rate_hz <= MAX_RATE_HZ) || (*unit && !g_str_equal(unit, "hz")))
		return fail_usage(error, "--rate takes shots a second, from 0.001 to %d, not '%s'",
				  MAX_RATE_HZ, value);
	options->rate_hz = rate_hz;
	return true;
}

static bool add_pids(RecordOptions *options, const char *value, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(value, ", \t\r\n", -1);
	guint before = options->pids->len;
	for (char **word = words; *word; word++) {
		gint64 number;
		if (!**word)
			continue;
		if (!g_ascii_string_to_signed(*word, 10, 1, INT_MAX, &number, NULL))
			return fail_usage(error,
					  "--pid takes process ids, not '%s'; to go by name, use "
					  "-p \"$(pidof NAME)\"",
					  *word);
		pid_t pid = (pid_t)number;
		g_array_append_val(options->pids, pid);
	}
	return options->pids->len > before ||
	       fail_usage(error, "--pid was given no process id; is the program running?");
}

static bool set_command(RecordOptions *options, const char *value, GError **error)
{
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

static bool add_debug_directory(DebugOptions *debug, const char *value, GError **error)
{
	if (!g_file_test(value, G_FILE_TEST_IS_DIR))
		return fail_usage(error, "--debug-dir takes a directory, and '%s' is none", value);
	guint count = debug->directories ? g_strv_length(debug->directories) : 0;
	debug->directories = g_renew(char *, debug->directories, count + 2);
	debug->directories[count] = g_canonicalize_filename(value, NULL);
	debug->directories[count + 1] = NULL;
	return true;
}

static bool set_edge(char **edge, const char *name, const char *value, GError **error)
{
	if (*edge)
		return fail_usage(error, "--%s can be given only once", name);
	*edge = g_strstrip(g_strdup(value));
	return **edge || fail_usage(error, "--%s needs the name of a function or probe", name);
}

static bool set_window_scope(WindowOptions *windows, const char *value, GError **error)
{
	windows->process_scope = !g_ascii_strcasecmp(value, "process");
	return windows->process_scope || !g_ascii_strcasecmp(value, "thread") ||
	       fail_usage(error, "--window-scope takes thread or process, not '%s'", value);
}

static bool set_flag(RecordOptions *options, const char *name, GError **error)
{
	if (g_str_equal(name, "no-pause"))
		return set_method(options, METHOD_NO_PAUSE, error);
	if (g_str_equal(name, "pause-all"))
		return set_method(options, METHOD_PAUSE_ALL, error);
	if (g_str_equal(name, "children") || g_str_equal(name, "no-children"))
		options->children = g_str_equal(name, "children");
	else if (g_str_equal(name, "native-only"))
		options->native_only = true;
	else if (g_str_equal(name, "debuginfod"))
		options->debug.debuginfod = true;
	else
		return fail_usage(error, "--%s is not an option, or needs a value", name);
	return true;
}

bool record_options_set(RecordOptions *options, const char *name, const char *value, GError **error)
{
	WindowOptions *windows = &options->windows;
	if (!value)
		return set_flag(options, name, error);
	if (g_str_equal(name, "pid"))
		return add_pids(options, value, error);
	if (g_str_equal(name, "command"))
		return set_command(options, value, error);
	if (g_str_equal(name, "shots")) {
		int64_t shots = 0;
		bool valid = parse_integer(name, value, 1, MAX_SHOTS, &shots, error);
		options->shots = (uint32_t)shots;
		return valid;
	}
	if (g_str_equal(name, "rate"))
		return set_rate(options, value, error);
	if (g_str_equal(name, "duration"))
		return parse_duration(name, value, false, &options->duration_ns, error);
	if (g_str_equal(name, "delay"))
		return parse_duration(name, value, true, &options->delay_ns, error);
	if (g_str_equal(name, "seed"))
		return parse_integer(name, value, 0, MAX_SEED, &options->seed, error);
	if (g_str_equal(name, "debug-dir"))
		return add_debug_directory(&options->debug, value, error);
	if (g_str_equal(name, "begin"))
		return set_edge(&windows->begin, name, value, error);
	if (g_str_equal(name, "end"))
		return set_edge(&windows->end, name, value, error);
	if (g_str_equal(name, "cancel"))
		return set_edge(&windows->cancel, name, value, error);
	if (g_str_equal(name, "during"))
		return set_edge(&windows->during, name, value, error);
	if (g_str_equal(name, "slower-than"))
		return parse_duration(name, value, true, &windows->slower_than_ns, error);
	if (g_str_equal(name, "window-scope"))
		return set_window_scope(windows, value, error);
	return fail_usage(error, "--%s is not an option, or takes no value", name);
}

bool record_options_check(const RecordOptions *options, GError **error)
{
	const WindowOptions *windows = &options->windows;
	if (options->pids->len && options->launch.argv)
		return fail_usage(error, "give either -p or a command, not both");
	if (windows->during && (windows->begin || windows->end))
		return fail_usage(error,
				  "--during takes the place of --begin and --end; choose one");
	if (!windows->begin != !windows->end)
		return fail_usage(error,
				  "--begin and --end go together; for one function, use --during");
	if (!has_windows(options) &&
	    (windows->cancel || windows->slower_than_ns || windows->process_scope))
		return fail_usage(error, "--cancel, --slower-than and --window-scope need windows: "
					 "add --during, or --begin and --end");
	if (options->shots && options->duration_ns && !options->rate_hz && !options->launch.argv &&
	    options->shots * 1e9 / (double)options->duration_ns > MAX_RATE_HZ)
		return fail_usage(error,
				  "that is more than %d shots a second; lower -n or raise -d",
				  MAX_RATE_HZ);
	return true;
}
