#include "cli/stand_in.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/launch.h"

static sigset_t awaited_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGCHLD };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		sigaddset(&set, numbers[i]);
	return set;
}

pid_t fork_tracer(GError **error)
{
	sigset_t awaited = awaited_signals(), before;
	pthread_sigmask(SIG_BLOCK, &awaited, &before);
	pid_t stand_in = getpid(), tracer = fork();
	if (tracer < 0)
		fail_with_errno(error, "cannot start the tracing process");
	if (tracer)
		return tracer;
	/* So that it is not killed by name too. */
	prctl(PR_SET_NAME, "count-tracer");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != stand_in)
		raise(SIGTERM);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return 0;
}

int stand_in_for(pid_t tracer)
{
	sigset_t awaited = awaited_signals();
	int status = 0;
	while (waitpid(tracer, &status, WNOHANG) == 0) {
		siginfo_t info;
		int number = sigwaitinfo(&awaited, &info);
		if (number < 0 || number == SIGCHLD)
			continue;
		/* A terminal's keys reach the whole group, and its hangup perhaps only us. */
		if (info.si_code != SI_KERNEL || number == SIGHUP)
			kill(tracer, number);
	}
	return exit_code_of(status);
}
