/* One thread, which computes a little and then waits in poll for a slow server. */
#include <poll.h>
#include <sys/socket.h>

#include "target.h"

static NOINLINE void ask(int server)
{
	char byte = 0;
	struct pollfd reply = { server, POLLIN };
	if (write(server, &byte, 1) != 1)
		exit(1);
	poll(&reply, 1, -1); /* WAITS */
	if (read(server, &byte, 1) != 1)
		exit(1);
}

int main(void)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		return 1;
	if (fork() == 0) {
		close(ends[0]);
		for (char byte; read(ends[1], &byte, 1) == 1 && usleep(50000) == 0;)
			if (write(ends[1], &byte, 1) != 1)
				break;
		return 0;
	}
	ready();
	for (;;) {
		spin_for(0.002);
		ask(ends[0]);
	}
}
