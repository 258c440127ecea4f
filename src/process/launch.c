#include "process/launch.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

G_GNUC_NORETURN static void become_program(const LaunchOptions *options, int channel)
{
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(&options->ignored_signals, number) == 1)
			signal(number, SIG_IGN);
		else if (sigismember(&options->default_signals, number) == 1)
			signal(number, SIG_DFL);
	}
	if (options->restores_file_limit)
		setrlimit(RLIMIT_NOFILE, &options->file_limit);
	if (options->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);

	char go;
	if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
		execvp(options->argv[0], options->argv);
		int reason = errno;
		send(channel, &reason, sizeof reason, MSG_NOSIGNAL);
	}
	_exit(127);
}

Launch *launch_prepare(const LaunchOptions *options, GError **error)
{
	int channel[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel)) {
		fail_with_errno(error, "cannot start %s", options->argv[0]);
		return NULL;
	}
	auto_close int ours = channel[0], theirs = channel[1];
	pid_t pid = fork();
	if (pid == 0) {
		close(ours);
		become_program(options, theirs);
	}
	if (pid < 0) {
		fail_with_errno(error, "cannot start %s", options->argv[0]);
		return NULL;
	}
	Launch *launch = g_new(Launch, 1);
	*launch = (Launch){ pid, options->argv[0], steal_descriptor(&ours) };
	return launch;
}

int exit_code_of(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static bool reap(Launch *launch, int flags)
{
	int status = 0;
	struct rusage usage = { 0 };
	pid_t reaped = TEMP_FAILURE_RETRY(wait4(launch->pid, &status, flags, &usage));
	if (reaped == 0 || WIFSTOPPED(status))
		return false;
	launch->exited = true;
	launch->exit_code = exit_code_of(status);
	launch->cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
			      (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
	if (reaped < 0) /* a host that ignores SIGCHLD keeps no status for us */
		launch->cpu_seconds = launch->exit_code = -1;
	return true;
}

static void explain_failed_exec(const char *program, int reason, GError **error)
{
	bool is_here = g_file_test(program, G_FILE_TEST_IS_REGULAR);
	if (reason == ENOENT && is_here && strchr(program, '/'))
		set_error(error, ERROR_NOT_FOUND, 0,
			  "cannot run %s: its interpreter or loader was not found; check its #! "
			  "line, also for a Windows line ending",
			  program);
	else if (reason == ENOENT && is_here)
		set_error(error, ERROR_NOT_FOUND, 0, "cannot run %s: not found in PATH; try ./%s",
			  program, program);
	else if (reason == ENOENT || reason == ENOTDIR)
		set_error(error, ERROR_NOT_FOUND, 0, "cannot run %s: not found; check the %s",
			  program, strchr(program, '/') ? "path" : "name and PATH");
	else if (reason == EACCES && is_here)
		set_error(error, ERROR_NOT_EXECUTABLE, 0,
			  "cannot run %s: not executable; chmod +x it, or name its interpreter",
			  program);
	else
		set_error(error, ERROR_NOT_EXECUTABLE,
			  g_file_test(program, G_FILE_TEST_IS_DIR) ? EISDIR : reason,
			  "cannot run %s", program);
}

bool launch_release(Launch *launch, GError **error)
{
	auto_close int channel = steal_descriptor(&launch->channel);
	int reason;
	send(channel, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(channel, &reason, sizeof reason)) != sizeof reason)
		return true;
	reap(launch, 0);
	explain_failed_exec(launch->program, reason, error);
	return false;
}

bool launch_has_exited(Launch *launch)
{
	if (launch->exited)
		return true;
	/* Only a look: wait4 would take a stop away from the thread of ours that traces it. */
	siginfo_t change = { 0 };
	if (waitid(P_PID, launch->pid, &change, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	    (!change.si_pid || change.si_code == CLD_TRAPPED))
		return false;
	return reap(launch, WNOHANG);
}

void launch_free(Launch *launch)
{
	if (!launch)
		return;
	if (launch->channel >= 0) {
		/* It never became the program, and exits on seeing the channel close. */
		close_descriptor(&launch->channel);
		reap(launch, 0);
	}
	g_free(launch);
}
