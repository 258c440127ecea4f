/* event_loop epoll|poll tcp|unix each|kept|quick: a loop with a listener, a client and a connection
 * to an upstream process. That takes 0.3 s to answer, on a new connection for each request or on
 * one that is kept; or it answers at once, and is asked every 0.3 s. A second thread has nothing to
 * do.
 */
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>

#include "channels.h"

enum { PERIOD_MS = 300, UPSTREAM = 2 };

static NOINLINE void think(void)
{
	usleep(PERIOD_MS * 1000);
	KEEP_FRAME();
}

static void be_upstream(const Listener *listener, bool is_slow)
{
	for (int fd; (fd = accept(listener->fd, NULL, NULL)) >= 0; close(fd))
		while (receive_byte(fd)) {
			if (is_slow)
				think();
			send_byte(fd);
		}
	_exit(0);
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

static NOINLINE void await_events(int epoll, struct pollfd *set, int timeout_ms)
{
	if (epoll >= 0)
		epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, timeout_ms);
	else
		poll(set, UPSTREAM + 1, timeout_ms);
	KEEP_FRAME();
}

static struct pollfd watch(int epoll, int fd)
{
	epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN });
	return (struct pollfd){ fd, POLLIN };
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	bool is_slow = strcmp(argv[3], "quick") != 0;
	Listener upstream = listen_by(argv[2]);
	pid_t upstream_pid = fork_as("upstream");
	if (!upstream_pid)
		be_upstream(&upstream, is_slow);
	close(upstream.fd);

	int epoll = strcmp(argv[1], "epoll") ? -1 : epoll_create1(0);
	Listener own = listen_by(argv[2]);
	connect_to(&own);
	struct pollfd set[] = { watch(epoll, own.fd), watch(epoll, accept(own.fd, NULL, NULL)),
				watch(epoll, connect_to(&upstream)) };
	pthread_create(&(pthread_t){ 0 }, NULL, rest, NULL);
	ready();
	printf("%d\n", upstream_pid);
	fflush(stdout);
	for (;;) {
		send_byte(set[UPSTREAM].fd);
		await_events(epoll, set, -1);
		receive_byte(set[UPSTREAM].fd);
		if (!is_slow)
			await_events(epoll, set, PERIOD_MS);
		if (!strcmp(argv[3], "each")) {
			close(set[UPSTREAM].fd);
			set[UPSTREAM] = watch(epoll, connect_to(&upstream));
		}
	}
}
