/* stalls HOW AT_SECONDS STALL_SECONDS: serves a short request every 4 ms, and once takes long over
 * one. It then prints the time of day at which that began, and its length. */
#include <poll.h>
#include <pthread.h>
#include <string.h>

#include "target.h"

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t taken;
static double stall_seconds;

static NOINLINE void computes(void)
{
	spin_for(stall_seconds);
}

static NOINLINE void sleeps(void)
{
	usleep((useconds_t)(1e6 * stall_seconds));
	KEEP_FRAME();
}

static void *hold_the_table(void *unused)
{
	pthread_mutex_lock(&table_mutex);
	pthread_barrier_wait(&taken);
	usleep((useconds_t)(1e6 * stall_seconds));
	pthread_mutex_unlock(&table_mutex);
	return NULL;
}

static NOINLINE void queues(void)
{
	pthread_t holder;
	pthread_barrier_init(&taken, NULL, 2);
	pthread_create(&holder, NULL, hold_the_table, NULL);
	pthread_barrier_wait(&taken);
	pthread_mutex_lock(&table_mutex);
	pthread_detach(holder);
}

static NOINLINE void serve(double seconds)
{
	spin_for(seconds);
}

static NOINLINE void await_request(int ms)
{
	poll(NULL, 0, ms);
	KEEP_FRAME();
}

static void stall(const char *how)
{
	struct timespec day;
	clock_gettime(CLOCK_REALTIME, &day);
	double began = seconds_now();
	if (!strcmp(how, "computes"))
		computes();
	else if (!strcmp(how, "sleeps"))
		sleeps();
	else if (!strcmp(how, "queues"))
		queues();
	printf("%f %f\n", (double)day.tv_sec + (double)day.tv_nsec / 1e9, seconds_now() - began);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	const char *how = argv[1];
	double due = seconds_now() + atof(argv[2]);
	stall_seconds = atof(argv[3]);
	ready();
	/* Every request is slow, so none is a stall. */
	while (!strcmp(how, "plods")) {
		await_request(20);
		sleeps();
	}
	for (bool has_stalled = false;;) {
		await_request(4);
		serve(0.0003);
		if (!has_stalled && seconds_now() > due) {
			stall(how);
			has_stalled = true;
		}
	}
}
