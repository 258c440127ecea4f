#pragma once

#include <glib.h>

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
