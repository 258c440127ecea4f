/* Unix sockets. */
#pragma once

#include "process/task.h"
#include "wait/socket_info.h"

/* Adds a SocketInfo for each in the network namespace of `inode`, which the task has open. Only in
 * our own namespace do they have peers. */
void list_unix_sockets(const Task *task, uint64_t inode, GPtrArray *sockets);

/* Parses a line of /proc/net/unix. */
bool parse_unix_socket(const char *line, SocketInfo *info);
