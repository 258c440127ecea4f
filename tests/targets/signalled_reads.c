/* A thread reads from a silent socket and is sent signals, until a line is typed. Their handler
 * runs on a stack of its own, and returns the number of a pipe that has a byte in it. Prints how
 * many signals there were, and how many reads got a byte. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

#include "target.h"

static _Atomic long handled, strayed;
static int sockets[2], decoy[2];

static long count_signal(int number)
{
	handled++;
	return decoy[0];
}

static void *read_in_vain(void *unused)
{
	static char other_stack[1 << 17];
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof other_stack }, NULL);
	for (char byte;;)
		strayed += read(sockets[0], &byte, 1) > 0;
}

int main(void)
{
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) || pipe(decoy) ||
	    write(decoy[1], "x", 1) != 1)
		return 1;
	struct timeval timeout = { LIFETIME_SECONDS };
	setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
	void (*handler)(void) = (void (*)(void))count_signal;
	sigaction(
		SIGUSR1,
		&(struct sigaction){ .sa_handler = (sighandler_t)handler, .sa_flags = SA_ONSTACK },
		NULL);
	pthread_t reader;
	pthread_create(&reader, NULL, read_in_vain, NULL);
	ready();
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) == 0) {
		pthread_kill(reader, SIGUSR1);
		usleep(100);
	}
	printf("%ld %ld\n", (long)handled, (long)strayed);
	return 0;
}
