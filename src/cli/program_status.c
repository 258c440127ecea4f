#include "cli/program_status.h"

#include <stdio.h>

#include "cli/signals.h"

#define EXIT_GRACE_NS (500 * NS_PER_MS)
#define EXIT_POLL_NS (10 * NS_PER_MS)

/* Returns early on a signal. */
static bool wait_for_exit(Launch *launch, int64_t deadline_ns)
{
	while (!launch_has_exited(launch) && !interrupting_signal() && now_ns() < deadline_ns)
		sleep_until(now_ns() + EXIT_POLL_NS);
	return launch_has_exited(launch);
}

int take_interruption(Launch *launch)
{
	int signal_number = interrupting_signal();
	int told_to_end = interrupted_from_terminal() ? 0 : signal_number;
	clear_interrupting_signal();
	if (signal_number)
		wait_for_exit(launch, now_ns() + EXIT_GRACE_NS);
	return told_to_end;
}

int status_of_program(Launch *launch, int told_to_end)
{
	g_autofree char *name = printable(launch->program);
	if (!told_to_end && !launch_has_exited(launch)) {
		fprintf(stderr, "stackshot: waiting for %s (pid %d) to exit\n", name, launch->pid);
		wait_for_exit(launch, INT64_MAX);
		told_to_end = interrupting_signal();
		take_interruption(launch);
	}
	if (launch_has_exited(launch))
		return launch->exit_code;
	fprintf(stderr, "stackshot: %s (pid %d) is still running\n", name, launch->pid);
	return 128 + told_to_end;
}
