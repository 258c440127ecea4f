#include "cli/program_status.h"

#include <stdio.h>

#include "cli/signals.h"

#define EXIT_GRACE_NS (500 * NS_PER_MS)
#define EXIT_POLL_NS (10 * NS_PER_MS)

/* Returns early on a signal. */
static void wait_for_exit(Launch *launch, ProgramOutput *output, int64_t deadline_ns)
{
	for (;;) {
		bool is_over = launch_has_exited(launch) || interrupting_signal() ||
			       now_ns() >= deadline_ns;
		if (output) {
			program_output_relay(output);
			program_output_trim(output);
		}
		if (is_over)
			return;
		sleep_until(now_ns() + EXIT_POLL_NS);
	}
}

int take_interruption(Launch *launch, ProgramOutput *output)
{
	int signal_number = interrupting_signal();
	int told_to_end = interrupted_from_terminal() ? 0 : signal_number;
	clear_interrupting_signal();
	wait_for_exit(launch, output, signal_number ? now_ns() + EXIT_GRACE_NS : 0);
	return told_to_end;
}

int status_of_program(Launch *launch, ProgramOutput *output, int told_to_end)
{
	g_autofree char *name = printable(launch->program);
	if (!told_to_end && !launch_has_exited(launch)) {
		fprintf(stderr, "stackshot: waiting for %s (pid %d) to exit%s\n", name, launch->pid,
			output ? "; Ctrl-C interrupts it" : "");
		wait_for_exit(launch, output, INT64_MAX);
		told_to_end = interrupting_signal();
		take_interruption(launch, output);
	}
	bool has_exited = launch_has_exited(launch);
	/* It may have printed its last, and gone, while we wrote the report. */
	if (output)
		program_output_relay(output);
	if (has_exited)
		return launch->exit_code;
	fprintf(stderr, "stackshot: %s (pid %d) is still running%s\n", name, launch->pid,
		output ? "; its output is not shown" : "");
	return 128 + told_to_end;
}
