/* stackshot count: how many times each instruction ran. */
#include "cli/outputs.h"
#include "cli/program_status.h"
#include "cli/signals.h"
#include "cli/stand_in.h"
#include "count/count.h"
#include "count/write.h"
#include "print/units.h"
#include "profile/secrets.h"

#define STEP_NS (100 * NS_PER_MS)
#define PROGRESS_AFTER_SECONDS 0.5

static const char usage[] =
	"Count exactly how many times each instruction of some functions runs.\n"
	"These are counts, not time. Counted code runs a few times slower,\n"
	"and all other code at full speed.\n"
	"\n"
	"  stackshot count -f main -- ./prog arg\n"
	"  stackshot count -f 'parse_*' -f lookup -c './prog arg'\n"
	"  stackshot count --module libz.so --json -- ./prog\n";

static const Format text_format = { "text", write_counts_text };
static const Format json_format = { "json", write_counts_json };

typedef struct {
	CountOptions count;
	Outputs outputs;
	View view;
} Request;

static bool set_option(void *target, const char *name, const char *value, GError **error)
{
	Request *request = target;
	if (g_str_equal(name, "pid"))
		return fail_usage(
			error,
			"count cannot attach: it writes traps into the code, which "
			"would kill the process if its tracer were killed; launch it with -- CMD");
	if (g_str_equal(name, "all") || g_str_equal(name, "unmasked"))
		return view_set(&request->view, name, value, error);
	if (g_str_equal(name, "json") || g_str_equal(name, "output"))
		return output_options(&request->outputs).set(&request->outputs, name, value, error);
	if (!*value)
		return fail_usage(error, "--%s needs a name or a glob", name);
	g_ptr_array_add(g_str_equal(name, "module") ? request->count.modules
						    : request->count.functions,
			(char *)value);
	return true;
}

static bool parse_request(int argc, char **argv, Request *request, RecordOptions *options,
			  GError **error)
{
	static const Option what[] = {
		{ "function", 'f', "GLOB",
		  "count the functions of this name, in any file; repeats" },
		{ "module", 0, "GLOB", "count every function of this file; repeats" },
		{ "pid", 'p', "PID", "refused, as a trap would outlive a killed tracer" },
		{ NULL },
	};
	static const Option command[] = {
		{ "command", 'c', "COMMAND", "launch; shell quoting, but no shell" },
		{ NULL },
	};
	static const Option output[] = {
		JSON_OPTION,
		{ "output", 'o', "FILE", "also write FILE: text for .txt, else JSON; repeats" },
		{ "all", 0, NULL, "every row of the text, nothing folded" },
		UNMASKED_OPTION,
		{ NULL },
	};
	const OptionGroup groups[] = {
		{ "What to count", what, set_option, request },
		{ "Target", command, target_options(options).set, options },
		{ "Output", output, set_option, request },
		naming_options(options),
		{ NULL },
	};
	g_auto(Operands) operands = { 0 };
	if (!parse_arguments(argc, argv, usage, groups, &operands, error))
		return false;
	if (!options->launch.argv && !operands.words->len &&
	    !(operands.after_dashes && *operands.after_dashes))
		return fail_usage(error, "count needs a program, as in: count -f main -- ./prog");
	if (!take_target(options, &operands, error))
		return false;
	if (!request->count.functions->len && !request->count.modules->len)
		return fail_usage(error, "say what to count, with -f FUNCTION or --module FILE");
	for (guint i = 0; request->outputs.paths && i < request->outputs.paths->len; i++) {
		const Format *asked = format_for_path(request->outputs.paths->pdata[i], NULL);
		const char *format = asked ? asked->name : "that kind of file";
		if (!g_str_equal(format, text_format.name) &&
		    !g_str_equal(format, json_format.name))
			return fail_usage(
				error, "counts cannot be written as %s; use .txt or .json", format);
	}
	return outputs_check(&request->outputs, error);
}

static void count_to_the_end(Counter *counter)
{
	while (counter_step(counter, STEP_NS) && !interrupting_signal()) {
		CountProgress progress = counter_progress(counter);
		g_autofree char *line = g_strdup_printf(
			"stackshot: %s, %.0f s; Ctrl-C reports now",
			progress.has_functions ? counted(progress.executed, "instruction").text
					       : "no function matches so far",
			progress.seconds);
		if (progress.seconds > PROGRESS_AFTER_SECONDS)
			show_progress(line);
	}
	show_progress(NULL);
}

static bool succeeded(bool result, GError **error)
{
	if (!result)
		report_error(*error, true);
	g_clear_error(error);
	return result;
}

static bool write_counts(const Request *request, const Counts *counts)
{
	profile_show_secrets(counts->run, request->view.unmasked);
	CountsReport whole = { { counts->run, &request->view }, counts };
	GError *error = NULL;
	bool written = true;
	for (guint i = 0; request->outputs.paths && i < request->outputs.paths->len; i++) {
		const char *path = request->outputs.paths->pdata[i];
		bool is_text = g_str_equal(format_for_path(path, NULL)->name, text_format.name);
		written &= succeeded(write_report_file(path, is_text ? &text_format : &json_format,
						       &whole.report, &error),
				     &error);
	}
	FILE *stream = request->outputs.json ? stdout : stderr;
	whole.report.colour = wants_colour(stream);
	whole.report.columns = terminal_columns(stream);
	(request->outputs.json ? &json_format : &text_format)->write(&whole.report, stream, NULL);
	return succeeded(finish_stream(stream, &error), &error) && written;
}

static int count_and_report(const Request *request)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Counter) counter = counter_start(&request->count, &error);
	if (!counter)
		return report_error(error, true);
	count_to_the_end(counter);
	bool is_released = counter_release(counter);

	Launch *launch = counter_launch(counter);
	int signal_number = interrupting_signal();
	int told_to_end = take_interruption(launch, NULL);
	if (!is_released) /* a thread of it cannot go on until we have exited */
		told_to_end = signal_number;

	g_autoptr(Counts) counts = counter_take_counts(counter, &error);
	int status = !counts			     ? report_error(error, true)
		     : write_counts(request, counts) ? STATUS_OK
						     : STATUS_LAUNCHER_FAILED;
	int program_status = status_of_program(launch, NULL, told_to_end);
	return status ? status : program_status;
}

/* Returns in both processes. */
static int count_in_child(const Request *request)
{
	g_autoptr(GError) error = NULL;
	pid_t tracer = fork_tracer(&error);
	if (tracer < 0)
		return report_error(error, true);
	if (tracer > 0)
		return stand_in_for(tracer);
	return count_and_report(request);
}

int command_count(int argc, char **argv)
{
	g_auto(RecordOptions) options;
	record_options_init(&options);
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	g_autoptr(GPtrArray) modules = g_ptr_array_new();
	Request request = { { functions, modules, &options.launch, &options.debug } };
	g_autoptr(GError) error = NULL;
	int status;
	if (parse_request(argc, argv, &request, &options, &error)) {
		options.launch.stdout_to_stderr = request.outputs.json;
		prepare_to_sample(&options.launch);
		status = count_in_child(&request);
	} else {
		status = report_error(error, true);
	}
	outputs_clear(&request.outputs);
	return status;
}
