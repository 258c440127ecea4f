#include "cli/signals.h"

static volatile sig_atomic_t arrived, from_terminal;

static void note_signal(int number, siginfo_t *info, void *context)
{
	from_terminal = info->si_code == SI_KERNEL;
	arrived = number;
}

static void change_action(int number, const struct sigaction *action, LaunchOptions *launch)
{
	struct sigaction old;
	sigaction(number, action, &old);
	sigaddset(old.sa_handler == SIG_IGN ? &launch->ignored_signals : &launch->default_signals,
		  number);
}

void prepare_to_sample(LaunchOptions *launch)
{
	struct sigaction finish = { .sa_sigaction = note_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	change_action(SIGINT, &finish, launch);
	change_action(SIGTERM, &finish, launch);
	struct sigaction hangup;
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* nohup */
		change_action(SIGHUP, &finish, launch);

	/* One output that fails must not cost the others. */
	change_action(SIGPIPE, &(struct sigaction){ .sa_handler = SIG_IGN }, launch);
	change_action(SIGXFSZ, &(struct sigaction){ .sa_handler = SIG_IGN }, launch);
	/* Were it ignored, the program's status would be thrown away. */
	change_action(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, launch);

	launch->restores_file_limit = getrlimit(RLIMIT_NOFILE, &launch->file_limit) == 0;
	rlim_t most = launch->file_limit.rlim_max;
	if (launch->restores_file_limit)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most });
}

int interrupting_signal(void)
{
	return arrived;
}

bool interrupted_from_terminal(void)
{
	return arrived && from_terminal;
}

void clear_interrupting_signal(void)
{
	arrived = 0;
}
