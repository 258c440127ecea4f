/* The main command: attach or launch, sample, report. */
#include "cli/interim.h"
#include "cli/open_mends.h"
#include "cli/program_status.h"
#include "cli/signals.h"
#include "profile/secrets.h"

#define STEP_NS (100 * NS_PER_MS)
#define PROGRESS_AFTER_SECONDS 0.5

static const char usage[] =
	"Find out where a program's time goes, running or waiting.\n"
	"\n"
	"  stackshot -p PID -n 50            look at a slow or stuck process 50 times\n"
	"  stackshot -c './prog arg'         profile a command from start to exit\n"
	"  stackshot -p PID -n 1             every thread's stack, now\n"
	"  stackshot --core FILE             the same, of a process that has died\n"
	"  stackshot -o run.html -- ./prog   also save a page with a flame graph\n"
	"  stackshot -p PID --every 1m --keep 60 -o 'run-%t.json.gz'   keep the last hour\n"
	"  stackshot -p PID --json | jq '.sites[] | select(.notable)'\n"
	"\n"
	"Other commands, each with its own --help:\n"
	"  stackshot top -p PID              the ranking, live\n"
	"  stackshot report FILE...          report on saved runs\n"
	"  stackshot annotate FUNCTION FILE  lines and instructions with their samples\n"
	"  stackshot diff BEFORE AFTER       what changed\n"
	"  stackshot count -f GLOB -- CMD    exact execution counts\n"
	"  stackshot probes BINARY           list USDT probes\n";

static void sample_to_the_end(Recorder *recorder, Interim *interim)
{
	for (int64_t step_ns = interim_attend(interim);
	     recorder_step(recorder, MIN(step_ns, STEP_NS));) {
		if (interrupting_signal())
			recorder_stop(recorder);
		else
			step_ns = interim_attend(interim);
		Progress progress = recorder_progress(recorder);
		g_autoptr(GString) line = g_string_new(NULL);
		g_string_printf(line, "stackshot: %u", progress.shots);
		if (progress.wanted_shots)
			g_string_append_printf(line, " of %u", progress.wanted_shots);
		g_string_append_printf(line, " shots, %.0f s; Ctrl-C reports now",
				       progress.seconds);
		if (progress.seconds > PROGRESS_AFTER_SECONDS)
			show_progress(line->str);
	}
	show_progress(NULL);
	interim_await_writer(interim);
}

static void say_what_matched(const Recorder *recorder, const RecordOptions *options)
{
	if (!options->selectors->len)
		return;
	g_autofree char *list = recorder_list_processes(recorder), *shown = printable(list);
	fprintf(stderr, "stackshot: sampling %s\n", shown);
}

static int sample_and_report(const RecordOptions *options, const View *view, const Outputs *outputs,
			     PartOptions parts)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Recorder) recorder = recorder_start(options, &error);
	if (!recorder)
		return report_error(error, options->launch.argv);
	say_what_matched(recorder, options);
	Launch *launch = recorder_launch(recorder);
	FILE *text_stream = launch ? stderr : stdout;
	/* Data on standard output must stay one document. */
	g_auto(Interim) interim = { recorder, outputs, view,
				    outputs_use_stdout(outputs) ? NULL : text_stream, parts };
	interim_begin(&interim, options);
	sample_to_the_end(recorder, &interim);

	int told_to_end = launch ? take_interruption(launch, NULL) : 0;

	g_autoptr(Profile) profile = recorder_profile(recorder, &error);
	profile_show_secrets(profile, view->unmasked);
	int status = STATUS_OK;
	if (!profile)
		status = report_error(error, launch);
	else if (!outputs_write(outputs, profile, view, text_stream))
		interim.has_failed = true;
	interim_note_last_part(&interim);
	if (interim.has_failed)
		status = launch ? STATUS_LAUNCHER_FAILED : STATUS_FAILED;
	int program_status = launch ? status_of_program(launch, NULL, told_to_end) : STATUS_OK;
	wait_for_mends(recorder);
	return status ? status : program_status;
}

static int report_core(const RecordOptions *options, const View *view, const Outputs *outputs)
{
	raise_file_limit(&(struct rlimit){ 0 });
	g_autoptr(GError) error = NULL;
	g_autoptr(Recorder) recorder = recorder_start(options, &error);
	g_autoptr(Profile) profile = recorder ? recorder_profile(recorder, &error) : NULL;
	if (!profile)
		return report_error(error, false);
	profile_show_secrets(profile, view->unmasked);
	return outputs_write(outputs, profile, view, stdout) ? STATUS_OK : STATUS_FAILED;
}

int command_sample(int argc, char **argv)
{
	g_auto(RecordOptions) options;
	record_options_init(&options);
	g_auto(View) view = { 0 };
	g_auto(Outputs) outputs = { 0 };
	g_auto(Operands) operands = { 0 };
	PartOptions parts = { 0 };
	const OptionGroup groups[] = {
		target_options(&options), core_options(&options),   sampling_options(&options),
		view_options(&view),	  output_options(&outputs), part_options(&parts),
		window_options(&options), naming_options(&options), { NULL },
	};
	g_autoptr(GError) error = NULL;
	if (!parse_arguments(argc, argv, usage, groups, &operands, &error) ||
	    !take_target(&options, &operands, &error) || !outputs_check(&outputs, &error) ||
	    !part_options_check(&parts, &options, &outputs, &error))
		return report_error(error, options.launch.argv);

	if ((options.shots == 1 || options.core) && view.by == RANK_BY_SITE)
		view.stacks = true;
	record_options_serve_view(&options, &view);
	if (options.core)
		return report_core(&options, &view, &outputs);
	options.in_parts = parts.every_ns;
	options.launch.stdout_to_stderr = outputs_use_stdout(&outputs);
	prepare_to_sample(&options.launch);
	return sample_and_report(&options, &view, &outputs, parts);
}
