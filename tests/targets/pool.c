/* 64 workers serve 4 requests at a time, and each request does slow I/O under one mutex. The disk
 * is a FIFO, named by the argument, that a child process answers every few milliseconds. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

#include "target.h"

enum { WORKERS = 64, IN_FLIGHT = 4 };

static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;
static int queued, disk;

static NOINLINE void queue_pop(void)
{
	pthread_mutex_lock(&queue_mutex);
	while (queued == 0)
		pthread_cond_wait(&queue_filled, &queue_mutex); /* IDLES */
	queued--;
	pthread_mutex_unlock(&queue_mutex);
}

static NOINLINE void queue_push(void)
{
	pthread_mutex_lock(&queue_mutex);
	queued++;
	pthread_mutex_unlock(&queue_mutex);
	pthread_cond_signal(&queue_filled);
}

static NOINLINE void log_commit(void)
{
	char done;
	pthread_mutex_lock(&log_mutex); /* QUEUES */
	if (read(disk, &done, 1) != 1) /* HOLDS */
		exit(1);
	pthread_mutex_unlock(&log_mutex);
}

static void *serve(void *unused)
{
	for (;;) {
		queue_pop();
		log_commit();
		queue_push();
	}
	return NULL;
}

static void be_the_disk(const char *path)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(LIFETIME_SECONDS);
	int fd = open(path, O_WRONLY);
	while (write(fd, "", 1) == 1)
		usleep(40000);
	_exit(0);
}

int main(int argc, char **argv)
{
	if (argc != 2 || mkfifo(argv[1], 0600) != 0)
		return 1;
	if (fork() == 0)
		be_the_disk(argv[1]);
	disk = open(argv[1], O_RDONLY);

	pthread_t thread;
	for (int i = 0; i < WORKERS; i++) {
		char name[16];
		snprintf(name, sizeof name, "pool-%d", i);
		pthread_create(&thread, NULL, serve, NULL);
		pthread_setname_np(thread, name);
	}
	for (int i = 0; i < IN_FLIGHT; i++)
		queue_push();
	usleep(100000);
	ready();
	pthread_join(thread, NULL);
	return 0;
}
