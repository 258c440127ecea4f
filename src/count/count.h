/* Launches a program under ptrace, and counts how often each instruction of some functions runs. */
#pragma once

#include "count/counts.h"
#include "image/source.h"
#include "process/launch.h"

typedef struct {
	GPtrArray *functions, *modules; /* of globs */
	const LaunchOptions *launch;
	const DebugOptions *debug;
} CountOptions;

typedef struct Counter Counter;

/* The counter waits for any child of this process, and keeps SIGCHLD blocked while it lives. */
Counter *counter_start(const CountOptions *options, GError **error);
void counter_free(Counter *counter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counter, counter_free)

/* Counts for about this long. False once the program has ended, and with it every descendant that
 * has a function to count. */
bool counter_step(Counter *counter, int64_t duration_ns);

typedef struct {
	double seconds;
	uint64_t executed;
	bool has_functions;
} CountProgress;

CountProgress counter_progress(Counter *counter);
Launch *counter_launch(Counter *counter);

/* Takes every trap out of whatever still runs, and lets it go. False if a thread could not be
 * stopped: that one goes on only when this process exits. */
bool counter_release(Counter *counter);
/* After counter_release. Fails if no function was found. */
Counts *counter_take_counts(Counter *counter, GError **error);
