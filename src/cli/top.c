/* stackshot top: the ranking, live. */
#include "cli/top.h"

#include "cli/interim.h"
#include "cli/open_mends.h"
#include "cli/program_status.h"
#include "cli/signals.h"
#include "profile/secrets.h"
#include "record/recorder.h"

#define STEP_NS (50 * NS_PER_MS)
#define FIRST_REFRESH_NS (250 * NS_PER_MS)
#define REFRESH_NS NS_PER_S
/* No shot is taken during a refresh, so a slow one must come seldom. */
#define SAMPLING_PER_REFRESH 10

static const char usage[] = "Watch the ranking live. Press ? for the keys.\n"
			    "\n"
			    "  stackshot top -p PID\n"
			    "  stackshot top --by function -o run.json -- ./prog args\n";

static void top_clear(Top *top)
{
	g_clear_pointer(&top->profile, profile_free);
	g_clear_pointer(&top->recorder, recorder_free);
	close_descriptor(&top->output.fd);
	g_strfreev(top->lines);
	g_array_unref(top->tids);
	g_string_free(top->typed, TRUE);
	g_free(top->notice);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Top, top_clear)

static void sample_a_while(Top *top)
{
	if (top->ended)
		sleep_until(now_ns() + STEP_NS);
	else
		top->ended = !recorder_step(top->recorder, STEP_NS);
	program_output_trim(&top->output);
}

static bool take_profile(Top *top, GError **error)
{
	profile_free(top->profile);
	top->profile = recorder_profile(top->recorder, error);
	profile_show_secrets(top->profile, top->view->unmasked);
	top_outdate_page(top);
	return top->profile;
}

/* The list of threads holds still, so that the line under the cursor is the one that is picked. */
static bool holds_still(const Top *top)
{
	return top->paused || top->page == PAGE_THREADS;
}

static bool refresh_if_due(Top *top, GError **error)
{
	int64_t start_ns = now_ns();
	if (top->profile && (start_ns < top->refresh_due_ns || holds_still(top)))
		return true;
	if (!take_profile(top, error))
		return false;
	top_draw(top);
	/* A single slow one has only loaded some debug information. */
	int64_t cost_ns = now_ns() - start_ns, usual_ns = MIN(cost_ns, top->refresh_cost_ns);
	int64_t gap_ns =
		recorder_progress(top->recorder).seconds < 1 ? FIRST_REFRESH_NS : REFRESH_NS;
	top->refresh_cost_ns = cost_ns;
	top->refresh_due_ns = now_ns() + MAX(gap_ns, SAMPLING_PER_REFRESH * usual_ns);
	return true;
}

/* The end of the run closes the view, but not under someone who is in the middle of something. */
static bool is_over(const Top *top)
{
	return top->quitting || interrupting_signal() ||
	       (top->ended && !top->paused && !top->prompt && top->page == PAGE_REPORT);
}

static bool watch(Top *top, Interim *interim, GError **error)
{
	while (!is_over(top)) {
		if (!refresh_if_due(top, error))
			return false;
		int key;
		while (top->profile && !top->quitting && (key = screen_next_key()) != PRESS_NONE) {
			top_press(top, key);
			if (top->profile)
				top_draw(top);
		}
		bool had_ended = top->ended;
		sample_a_while(top);
		if (!top->ended)
			interim_attend(interim);
		if (top->ended != had_ended && top->profile)
			top_draw(top);
	}
	return true;
}

static int run_top(Top *top, const RecordOptions *options, const Outputs *outputs)
{
	g_autoptr(GError) error = NULL;
	top->recorder = start_off_terminal(options, &top->output, &error);
	if (!top->recorder)
		return report_error(error, options->launch.argv);
	g_auto(Interim) interim = { top->recorder, outputs, top->view };
	interim_begin(&interim, options);
	if (screen_open(&error)) {
		watch(top, &interim, &error);
		screen_close();
	}
	interim_await_writer(&interim);
	recorder_stop(top->recorder);
	while (recorder_step(top->recorder, STEP_NS))
		;

	Launch *launch = recorder_launch(top->recorder);
	/* Here Ctrl-C too means that the user will not wait for the program. */
	int signal_number = interrupting_signal(), status = STATUS_OK;
	if (launch)
		take_interruption(launch, &top->output);
	else
		clear_interrupting_signal();
	if (error || !take_profile(top, &error))
		status = report_error(error, launch);
	else if (!outputs_write(outputs, top->profile, top->view, stdout))
		status = launch ? STATUS_LAUNCHER_FAILED : STATUS_FAILED;
	int program_status =
		launch ? status_of_program(launch, &top->output, signal_number) : STATUS_OK;
	wait_for_mends(top->recorder);
	return status ? status : program_status;
}

static OptionGroup file_options(Outputs *outputs)
{
	static const Option table[] = {
		{ "output", 'o', "FILE",
		  "write FILE on leaving, in the format of its ending;\nrepeats; %p is the target's pid, %h the host,\nand %t the time of the start" },
		{ "format", 0, "NAME", "the format for -o, whatever the ending" },
		{ NULL },
	};
	OptionGroup group = output_options(outputs);
	group.options = table;
	return group;
}

int command_top(int argc, char **argv)
{
	g_auto(RecordOptions) options;
	record_options_init(&options);
	g_auto(View) view = { 0 };
	g_auto(Outputs) outputs = { 0 };
	g_auto(Operands) operands = { 0 };
	const OptionGroup groups[] = {
		target_options(&options), sampling_options(&options), view_options(&view),
		file_options(&outputs),	  naming_options(&options),   { NULL },
	};
	g_autoptr(GError) error = NULL;
	if (!parse_arguments(argc, argv, usage, groups, &operands, &error) ||
	    !take_target(&options, &operands, &error) ||
	    (outputs_use_stdout(&outputs) &&
	     !fail_usage(&error, "in top, --format needs -o FILE")) ||
	    !outputs_check(&outputs, &error) || !screen_check(&error))
		return report_error(error, options.launch.argv);

	options.endless = true;
	record_options_serve_view(&options, &view);
	prepare_to_sample(&options.launch);
	g_auto(Top) top = {
		.view = &view,
		.output.fd = -1,
		.tids = g_array_new(FALSE, TRUE, sizeof(int)),
		.typed = g_string_new(NULL),
	};
	return run_top(&top, &options, &outputs);
}
