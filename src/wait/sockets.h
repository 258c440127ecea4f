/* Says who is at the other end of a process's sockets. The kernel's tables can be long, so they are
 * remembered, and read again only within a budget. */
#pragma once

#include "process/task.h"
#include "wait/socket_info.h"

typedef struct SocketTable SocketTable;

SocketTable *socket_table_new(void);
void socket_table_free(SocketTable *table);

/* Tries for its traffic as it was since that time, unless that is 0. NULL if it cannot be told for
 * now. Valid until the next call. */
const SocketInfo *socket_table_find(SocketTable *table, const Task *task, int fd, uint64_t inode,
				    int64_t since_ns);
/* How long reading the tables has taken so far. */
int64_t socket_table_spent_ns(const SocketTable *table);

/* Whether this link of /proc/PID/fd is a socket's. */
bool parse_socket_link(const char *link, uint64_t *inode);
