/* crowd BUSY IDLE: each busy thread spends a quarter of its steps in one function and the rest in
 * another, and moves between CPUs. The idle threads are never woken. */
#include <pthread.h>
#include <sched.h>

#include "target.h"

NOINLINE static void steps(long count)
{
	for (volatile long i = 0; i < count; i++)
		;
}

NOINLINE static void quarter(void)
{
	steps(25000);
	KEEP_FRAME();
}

NOINLINE static void three_quarters(void)
{
	steps(75000);
	KEEP_FRAME();
}

static void *busy(void *unused)
{
	cpu_set_t allowed, next;
	sched_getaffinity(0, sizeof allowed, &allowed);
	for (;;) {
		/* Uneven, so that no timer can keep step with it. */
		for (long i = 100 + random() % 100; i > 0; i--) {
			quarter();
			three_quarters();
		}
		next = allowed;
		CPU_CLR(sched_getcpu(), &next);
		sched_setaffinity(0, sizeof next, &next);
	}
	return unused;
}

static void *idle(void *unused)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&lock);
	for (;;)
		pthread_cond_wait(&never, &lock);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	pthread_t thread;
	for (int i = argc > 2 ? atoi(argv[2]) : 0; i > 0; i--)
		if (pthread_create(&thread, &small, idle, NULL))
			return 1;
	for (int i = argc > 1 ? atoi(argv[1]) : 1; i > 1; i--)
		pthread_create(&thread, &small, busy, NULL);
	ready();
	busy(NULL);
}
