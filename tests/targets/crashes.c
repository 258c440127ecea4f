/* Dies in the way that its argument names, while its other threads wait. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target.h"

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static int channel[2];
static int *volatile nowhere = (int *)0x10;
static void (*volatile no_function)(void);
static volatile int zero;

static NOINLINE void *read_pipe(void *unused)
{
	char byte;
	return read(channel[0], &byte, 1) ? NULL : channel;
}

static NOINLINE void *await_events(void *unused)
{
	struct epoll_event event;
	return epoll_wait(epoll_create1(0), &event, 1, 60000) ? NULL : channel;
}

static NOINLINE void *take_ledger(void *unused)
{
	return pthread_mutex_lock(&ledger) ? NULL : channel;
}

static NOINLINE void *doze(void *unused)
{
	return sleep(60) ? NULL : channel;
}

static NOINLINE int descend(int depth)
{
	volatile char frame[400];
	frame[0] = (char)depth;
	return zero ? 0 : descend(depth + 1) + frame[0];
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	abort();
}

static NOINLINE void *crash(void *way)
{
	if (!strcmp(way, "handled"))
		signal(SIGSEGV, raise_again);
	if (!strcmp(way, "segv") || !strcmp(way, "handled"))
		*nowhere = 1; /* STORES */
	if (!strcmp(way, "abort"))
		abort(); /* ABORTS */
	if (!strcmp(way, "null-call"))
		no_function(); /* CALLS_NOTHING */
	if (!strcmp(way, "overflow"))
		descend(0);
	if (!strcmp(way, "divide"))
		zero = 7 / zero; /* DIVIDES */
	if (!strcmp(way, "shrunk"))
		*(char *)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fileno(tmpfile()), 0) = 1; /* MAPS */
	return doze(NULL) ? NULL : channel;
}

static void *crash_once_joined(void *way)
{
	for (char state = 0; state != 'S'; usleep(1000)) {
		FILE *stat = fopen("/proc/self/stat", "r"); /* of the main thread */
		if (fscanf(stat, "%*d %*s %c", &state) != 1)
			exit(1);
		fclose(stat);
	}
	return crash(way);
}

int main(int argc, char **argv)
{
	void *(*const waits[])(void *) = { read_pipe, await_events, take_ledger, doze };
	pthread_t thread;
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	if (pipe(channel) || pthread_mutex_lock(&ledger))
		return 1;
	for (int i = 0; i < (argc > 2 ? atoi(argv[2]) : 4); i++)
		pthread_create(&thread, &small, waits[i % 4], NULL);
	ready();
	getchar();
	if (argc > 3)
		crash(argv[1]);
	pthread_create(&thread, &small, crash_once_joined, argv[1]);
	return pthread_join(thread, NULL);
}
