/* Starts a program, untraced, with the world that it would have had without us. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/base.h"

typedef struct {
	char **argv;
	bool stdout_to_stderr;
	/* What the program gets back, where this process has changed its own. */
	bool restores_file_limit;
	struct rlimit file_limit;
	sigset_t ignored_signals, default_signals;
} LaunchOptions;

typedef struct {
	pid_t pid;
	const char *program;
	int channel;
	bool exited;
	int exit_code; /* 128 + the signal if it was killed */
	double cpu_seconds; /* with the descendants that it waited for */
} Launch;

/* Forks. The child waits, so that it can be traced or watched from its first instruction. */
Launch *launch_prepare(const LaunchOptions *options, GError **error);
/* Lets it exec. Fails with ERROR_NOT_FOUND or ERROR_NOT_EXECUTABLE, and has then reaped it. */
bool launch_release(Launch *launch, GError **error);
/* Reaps the program if it has ended, and returns whether it has. */
bool launch_has_exited(Launch *launch);
/* Leaves a released program running. */
void launch_free(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)

/* As a shell gives it: 128 + the signal for a process that was killed. */
int exit_code_of(int wait_status);
