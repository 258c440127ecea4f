/* Enters epoll_wait as often as it can, so that pauses meet it on the way in. A line on standard
 * input ends it, and it prints how many calls failed. */
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "target.h"

int main(void)
{
	int epoll = epoll_create1(0), timer = timerfd_create(CLOCK_MONOTONIC, 0), failures = 0;
	epoll_ctl(epoll, EPOLL_CTL_ADD, 0, &(struct epoll_event){ EPOLLIN, { .fd = 0 } });
	epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &(struct epoll_event){ EPOLLIN, { .fd = timer } });
	ready();
	for (struct epoll_event event = { .data.fd = timer }; event.data.fd != 0;) {
		timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 20000 }, NULL);
		failures += epoll_wait(epoll, &event, 1, -1) < 0;
	}
	printf("%d\n", failures);
	return 0;
}
