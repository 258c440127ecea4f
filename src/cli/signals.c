#include "cli/signals.h"

#include <stdatomic.h>

static volatile sig_atomic_t arrived, from_terminal;
static atomic_bool is_asked_to_write;

static void note_request(int number)
{
	is_asked_to_write = true;
}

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
	change_action(SIGQUIT, &finish, launch);
	change_action(SIGUSR1,
		      &(struct sigaction){ .sa_handler = note_request, .sa_flags = SA_RESTART },
		      launch);
	struct sigaction hangup;
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* nohup */
		change_action(SIGHUP, &finish, launch);

	/* One output that fails must not cost the others. */
	change_action(SIGPIPE, &(struct sigaction){ .sa_handler = SIG_IGN }, launch);
	change_action(SIGXFSZ, &(struct sigaction){ .sa_handler = SIG_IGN }, launch);
	/* Were it ignored, the program's status would be thrown away. */
	change_action(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, launch);

	launch->restores_file_limit = raise_file_limit(&launch->file_limit);
}

bool raise_file_limit(struct rlimit *old)
{
	if (getrlimit(RLIMIT_NOFILE, old) != 0)
		return false;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ old->rlim_max, old->rlim_max });
	return true;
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

bool take_request_to_write(void)
{
	return atomic_exchange(&is_asked_to_write, false);
}
