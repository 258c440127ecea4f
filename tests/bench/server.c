/* server REQUESTS_A_SECOND: 99 workers take turns at requests that compute and then wait. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "../targets/target.h"

enum { WORKERS = 99, MOST_SECONDS = 600 };

static sem_t requests;
static volatile sig_atomic_t must_stop;

static void stop(int number)
{
	must_stop = true;
}

static void *work(void *unused)
{
	for (;;) {
		if (sem_wait(&requests))
			continue;
		spin_for(0.0005);
		usleep(5000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	useconds_t gap_us = 1000000 / atoi(argv[1]);
	sem_init(&requests, 0, 0);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&(pthread_t){ 0 }, NULL, work, NULL);
	signal(SIGTERM, stop);
	ready();
	alarm(MOST_SECONDS);
	int served = 0;
	for (; !must_stop; served++) {
		sem_post(&requests);
		usleep(gap_us);
	}
	printf("{\"requests\": %d}\n", served);
	return 0;
}
