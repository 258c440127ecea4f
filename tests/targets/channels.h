/* Connections and children, for the targets whose processes wait for each other. */
#pragma once

#include <arpa/inet.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "target.h"

#define CHECK(call) ((call) < 0 ? (perror(#call), abort()) : (void)0)

typedef struct {
	int fd;
	struct sockaddr_storage address;
	socklen_t size;
} Listener;

/* On loopback for "tcp", and otherwise under an abstract name. */
static inline Listener listen_by(const char *transport)
{
	Listener listener = { .size = sizeof listener.address };
	struct sockaddr_in inet = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	bool is_tcp = !strcmp(transport, "tcp");
	listener.fd = socket(is_tcp ? AF_INET : AF_UNIX, SOCK_STREAM, 0);
	CHECK(is_tcp ? bind(listener.fd, (void *)&inet, sizeof inet)
		     : bind(listener.fd, (void *)&(struct sockaddr_un){ AF_UNIX },
			    sizeof(sa_family_t)));
	CHECK(listen(listener.fd, 64));
	CHECK(getsockname(listener.fd, (void *)&listener.address, &listener.size));
	return listener;
}

static inline int connect_to(const Listener *listener)
{
	int fd = socket(listener->address.ss_family, SOCK_STREAM, 0);
	CHECK(connect(fd, (const void *)&listener->address, listener->size));
	return fd;
}

/* Returns 0 in a child that has this name, and ends with its parent. */
/* NOLINTBEGIN(bugprone-signal-handler): the one handler that calls it interrupts only a select */
static inline pid_t fork_as(const char *name)
{
	fflush(stdout);
	pid_t child = fork();
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	prctl(PR_SET_NAME, name);
	alarm(LIFETIME_SECONDS);
	return 0;
}
/* NOLINTEND(bugprone-signal-handler) */

static inline void send_byte(int fd)
{
	if (write(fd, "x", 1) != 1)
		_exit(0);
}

static inline __attribute__((always_inline)) bool receive_byte(int fd)
{
	return read(fd, &(char){ 0 }, 1) == 1;
}
