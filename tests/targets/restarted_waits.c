/* A thread in each wait that goes on as restart_syscall after a stop. As from glibc 2.41, one
 * function makes all the calls. */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "target.h"

static const struct timespec long_time = { LIFETIME_SECONDS };
static int word;
static struct pollfd nothing[2] = { { -1 }, { -1 } };

static void *wait_in(void *argument)
{
	const long *call = argument;
	syscall(call[0], call[1], call[2], call[3], call[4], 0L, 0L);
	return NULL;
}

int main(void)
{
	const struct {
		const char *name;
		long call[5];
	} waits[] = {
		{ "futex", { SYS_futex, (long)&word, FUTEX_WAIT_PRIVATE, 0, (long)&long_time } },
		{ "futex", { SYS_futex, (long)&word, FUTEX_WAIT, 0, (long)&long_time } },
#ifdef SYS_poll
		{ "poll", { SYS_poll, (long)nothing, 2, -1 } },
		{ "poll", { SYS_poll, 0, 0, LIFETIME_SECONDS * 1000L } },
#endif
		{ "nanosleep", { SYS_nanosleep, (long)&long_time } },
		{ "clock_nanosleep",
		  { SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (long)&long_time } },
	};
	pthread_t thread;
	for (size_t i = 0; i < sizeof waits / sizeof *waits; i++) {
		pthread_create(&thread, NULL, wait_in, (void *)waits[i].call);
		pthread_setname_np(thread, waits[i].name);
	}
	ready();
	return pthread_join(thread, NULL);
}
