/* deadlock stuck N     each of N threads takes its own lock, and then wants the next one's
 * deadlock timed N     the same, but with a time limit, so that the wait will end
 * deadlock passing N   they all take the locks in one order, and so only queue */
#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "target.h"

enum { MAX_THREADS = 8 };

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, accounts = PTHREAD_MUTEX_INITIALIZER,
		       audit = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t *const locks[] = { &ledger, &accounts, &audit };
static pthread_barrier_t all_hold_one;
static long count;

static void *stuck(void *number)
{
	pthread_mutex_lock(locks[(intptr_t)number]);
	pthread_barrier_wait(&all_hold_one);
	pthread_mutex_lock(locks[((intptr_t)number + 1) % count]); /* STUCK */
	return NULL;
}

static void *timed(void *number)
{
	pthread_mutex_lock(locks[(intptr_t)number]);
	pthread_barrier_wait(&all_hold_one);
	struct timespec limit = { time(NULL) + LIFETIME_SECONDS / 2 };
	pthread_mutex_timedlock(locks[((intptr_t)number + 1) % count], &limit);
	return NULL;
}

/* Each lock is let go while others wait for it, and then the other one is wanted. */
static void *passing(void *number)
{
	pthread_barrier_wait(&all_hold_one);
	for (intptr_t turn = (intptr_t)number;; turn++) {
		pthread_mutex_lock(locks[turn % 2]);
		if (turn % 4 == 0) {
			pthread_mutex_lock(locks[1]);
			pthread_mutex_unlock(locks[1]);
		}
		usleep(3000);
		pthread_mutex_unlock(locks[turn % 2]);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 1;
	count = strtol(argv[2], NULL, 10);
	void *(*work)(void *) = strcmp(argv[1], "stuck") == 0	? stuck
				: strcmp(argv[1], "timed") == 0 ? timed
								: passing;
	if (count < 1 || count > (work == passing ? MAX_THREADS : 3))
		return 1;
	pthread_barrier_init(&all_hold_one, NULL, count + 1);
	pthread_t thread;
	for (intptr_t i = 0; i < count; i++)
		pthread_create(&thread, NULL, work, (void *)i);
	pthread_barrier_wait(&all_hold_one);
	ready();
	pthread_join(thread, NULL);
	return 0;
}
