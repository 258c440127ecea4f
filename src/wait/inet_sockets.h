/* TCP and UDP sockets. */
#pragma once

#include "process/task.h"
#include "wait/socket_info.h"

/* Adds a SocketInfo for each socket of this protocol ("tcp", "udp6") in the task's network
 * namespace. `inode` is the one whose other end is worth looking for in the other family. */
void list_inet_sockets(const Task *task, const char *protocol, uint64_t inode, bool with_traffic,
		       GPtrArray *sockets);

/* Parses a line of /proc/net/tcp or one of its kin. */
bool parse_inet_socket(const char *line, const char *protocol, SocketInfo *info);

typedef enum {
	TURN_UNKNOWN, /* the socket is gone, or in another network namespace */
	TURN_OURS, /* nothing was sent, or it has been answered */
	TURN_THEIRS,
	TURN_TIED, /* data went both ways in one tick, and `spoke_last` tells which came last */
} Turn;

/* Who is to speak next on a TCP connection. In a tie, `spoke_last` has held for `quiet_ns`. */
Turn tcp_turn(const SocketInfo *info, int64_t *quiet_ns);
