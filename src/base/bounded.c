/* As posix_spawn does, we start a process in our own memory and wait for it. It sends no SIGCHLD,
 * and an ordinary wait does not find it. */
#include "base/bounded.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 256 << 20, GUARD_BYTES = 1 << 20 };

typedef struct {
	void (*function)(void *);
	void *context;
	int64_t most_cpu_ns;
	bool has_finished;
} BoundedRun;

static int run_until_timer(void *data)
{
	BoundedRun *run = data;
	struct itimerval limit = { .it_value = { run->most_cpu_ns / NS_PER_S,
						 run->most_cpu_ns % NS_PER_S / NS_PER_US } };
	sigset_t timer;
	sigemptyset(&timer);
	sigaddset(&timer, SIGPROF);
	if (signal(SIGPROF, SIG_DFL) == SIG_ERR || sigprocmask(SIG_UNBLOCK, &timer, NULL) ||
	    setitimer(ITIMER_PROF, &limit, NULL))
		return 1;
	run->function(run->context);
	run->has_finished = true;
	return 0;
}

bool run_bounded(void (*function)(void *), void *context, int64_t most_cpu_ns)
{
	char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	if (stack == MAP_FAILED)
		return false;
	mprotect(stack, GUARD_BYTES, PROT_NONE);

	/* No handler of the program's may run in the child. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	BoundedRun run = { function, context, most_cpu_ns };
	pid_t child = clone(run_until_timer, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, &run);
	if (child > 0)
		waitpid(child, NULL, __WCLONE);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	munmap(stack, STACK_BYTES);
	return run.has_finished;
}

void abandon_bounded(void)
{
	syscall(SYS_exit, 1);
}
