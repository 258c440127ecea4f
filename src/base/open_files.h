/* Questions about a file that is already open. */
#pragma once

#include <sys/stat.h>

#include "base/base.h"

/* A link to what the descriptor refers to, for calls that take only a path. */
static inline char *descriptor_path(int fd)
{
	return g_strdup_printf("/proc/thread-self/fd/%d", fd);
}

/* The path of an open file, with no links in it; or NULL. */
static inline char *real_path_of(int fd)
{
	g_autofree char *link = descriptor_path(fd);
	return g_file_read_link(link, NULL);
}

static inline bool same_file(int a, int b)
{
	struct stat first, second;
	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}
