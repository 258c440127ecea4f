#include "cli/open_mends.h"

#include <stdio.h>

#include "cli/signals.h"

#define SILENCE_NS (500 * NS_PER_MS)

static bool wait_until(Recorder *recorder, int64_t deadline_ns)
{
	while (recorder_is_mending(recorder) && !interrupting_signal() && now_ns() < deadline_ns)
		sleep_until(now_ns() + NS_PER_MS);
	return !recorder_is_mending(recorder);
}

void wait_for_mends(Recorder *recorder)
{
	clear_interrupting_signal();
	if (wait_until(recorder, now_ns() + SILENCE_NS))
		return;
	fputs("stackshot: waiting to finish a call that a pause cut short, which takes as long as "
	      "the other end does; Ctrl-C leaves it short\n",
	      stderr);
	wait_until(recorder, INT64_MAX);
}
