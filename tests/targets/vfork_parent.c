/* The main thread cannot be stopped, as it waits for a vfork child. Another thread runs. */
#include <pthread.h>
#include <signal.h>

#include "target.h"

static void *keep_busy(void *unused)
{
	spin_for(LIFETIME_SECONDS);
	return unused;
}

/* NOLINTBEGIN(clang-analyzer-unix.Vfork, clang-analyzer-security.insecureAPI.vfork) */
NOINLINE static void spawn(void)
{
	if (vfork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		ready();
		pause();
		_exit(0);
	}
}
/* NOLINTEND(clang-analyzer-unix.Vfork, clang-analyzer-security.insecureAPI.vfork) */

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, keep_busy, NULL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	spawn();
	return 0;
}
