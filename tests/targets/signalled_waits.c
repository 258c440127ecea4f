/* A thread waits in epoll and is sent one signal at a time, until a line is typed. Prints how many
 * there were, how many left its wait unbroken, and how often it broke without one. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>

#include "target.h"

static _Atomic long handled, unexplained;
static sem_t noticed;
static const char *way;

static void count_signal(int number)
{
	handled++;
}

static void *wait_for_signals(void *unused)
{
	static char other_stack[1 << 17];
	sigset_t none, ours;
	sigemptyset(&none);
	sigemptyset(&ours);
	sigaddset(&ours, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &ours, NULL);
	if (strcmp(way, "altstack") == 0)
		sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof other_stack },
			    NULL);
	int epoll = epoll_create1(0);
	sem_post(&noticed);
	for (long seen = 0;; seen = handled) {
		int result = epoll_pwait(epoll, &(struct epoll_event){ 0 }, 1, -1, &none);
		unexplained += result != -1 || errno != EINTR || handled == seen;
		if (handled != seen)
			sem_post(&noticed);
	}
}

int main(int argc, char **argv)
{
	way = argv[1];
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = count_signal, .sa_flags = SA_ONSTACK }, NULL);
	sem_init(&noticed, 0, 0);
	pthread_t waiter;
	pthread_create(&waiter, NULL, wait_for_signals, NULL);
	sem_wait(&noticed);
	ready();
	long unnoticed = 0;
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 2) == 0) {
		pthread_kill(waiter, SIGUSR1);
		struct timespec limit = { time(NULL) + 10 };
		unnoticed += sem_timedwait(&noticed, &limit) != 0;
	}
	printf("%ld %ld %ld\n", (long)handled, unnoticed, (long)unexplained);
	return 0;
}
