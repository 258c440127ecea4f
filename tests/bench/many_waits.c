/* many_waits SOCKETS FILE: 2,000 idle threads, a loop with so many clients in its epoll set, and a
 * thread that waits for a child's lock. On SIGTERM it prints the loop's longest delay. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "../targets/channels.h"

enum { IDLE_THREADS = 2000, PERIOD_MS = 1 };

static volatile sig_atomic_t must_end;

static void end(int number)
{
	must_end = true;
}

static void *rest(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&mutex);
	pthread_cond_wait(&never, &mutex);
	return unused;
}

static void *lock(void *path)
{
	flock(open(path, O_RDWR | O_CREAT, 0600), LOCK_EX);
	return NULL;
}

int main(int argc, char **argv)
{
	struct rlimit files;
	if (argc < 3 || getrlimit(RLIMIT_NOFILE, &files))
		return 2;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	int sockets = atoi(argv[1]), epoll = epoll_create1(0);
	Listener listener = listen_by("tcp");
	if (!fork_as("clients")) {
		lock(argv[2]);
		for (int i = 0; i <= sockets; i++)
			connect_to(&listener);
		pause();
	}
	for (int i = 0; i <= sockets; i++)
		CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, accept(listener.fd, NULL, NULL),
				&(struct epoll_event){ EPOLLIN }));
	pthread_create(&(pthread_t){ 0 }, NULL, lock, argv[2]);
	for (int i = 0; i < IDLE_THREADS; i++)
		pthread_create(&(pthread_t){ 0 }, NULL, rest, NULL);
	signal(SIGTERM, end);
	ready();

	double longest = 0, total = 0, began = seconds_now();
	while (!must_end) {
		epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, PERIOD_MS);
		double before = seconds_now();
		epoll_ctl(epoll, EPOLL_CTL_DEL, listener.fd, NULL); /* takes the set's lock */
		double delay = seconds_now() - before;
		total += delay;
		longest = delay > longest ? delay : longest;
	}
	printf("{\"longest\": %f, \"share\": %f}\n", longest, total / (seconds_now() - began));
	return 0;
}
