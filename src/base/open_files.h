/* Questions about files, most of them already open. */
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

static inline bool same_regular_file(const char *path, const char *other_path)
{
	struct stat one, other;
	return stat(path, &one) == 0 && stat(other_path, &other) == 0 && S_ISREG(one.st_mode) &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* Which /proc appends to the path of a file that has been unlinked. */
static inline void strip_deleted_mark(char *path)
{
	static const char mark[] = " (deleted)";
	if (g_str_has_suffix(path, mark))
		path[strlen(path) - strlen(mark)] = '\0';
}
