/* Starts two children, one after the other, with the same pid. That takes a pid namespace of its
 * own. */
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "target.h"

static void run_as(pid_t pid, const char *seconds)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (unsigned long)&pid,
					.set_tid_size = 1 };
	long child = syscall(SYS_clone3, &arguments, sizeof arguments);
	if (child == 0)
		execlp("sleep", "sleep", seconds, NULL);
	if (child != pid)
		exit(1);
	wait(NULL);
}

int main(void)
{
	run_as(5000, "0.5");
	run_as(5000, "0.6");
	return 0;
}
