/* Sums up the sockets that an event loop watches. */
#pragma once

#include "wait/wait.h"

/* A large set is dear to read, so each is remembered, and read again only within a budget. */
PollSets *poll_sets_new(void);
void poll_sets_free(PollSets *sets);

typedef struct {
	int fd;
	uint64_t inode; /* of a socket; 0 for anything else */
} PollMember;

/* `fds` is of int: those that poll or select was given. */
void explain_poll_set(const WaitContext *context, const GArray *fds, Wait *wait);
void explain_epoll_set(const WaitContext *context, int epoll_fd, Wait *wait);

/* Of PollMember, from the fdinfo of an epoll descriptor: the sockets that are watched for data or
 * for room. `device` is that of all sockets. */
GArray *parse_epoll_members(const char *text, unsigned device);
