/* Says who is at the other end of a process's sockets. */
#pragma once

#include "process/task.h"

typedef struct {
	char *description; /* "tcp 10.0.0.7:5432", "unix /run/db.sock", "tcp *:80" */
	bool connected;
} SocketInfo;

typedef struct SocketTable SocketTable;

SocketTable *socket_table_new(void);
void socket_table_free(SocketTable *table);

/* NULL if it cannot be told. Valid until the next call. */
const SocketInfo *socket_table_find(SocketTable *table, const Task *task, int fd, uint64_t inode);

/* Parses a line of /proc/net/tcp or one of its kin. */
bool parse_inet_socket(const char *line, const char *protocol, uint64_t *inode, SocketInfo *info);
