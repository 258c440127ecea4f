/* Opens paths that a target chose. */
#pragma once

#include "base/base.h"

/* For reading. Opens nothing but a regular file, since a FIFO would block and a device may act on
 * being opened. The path and its symbolic links are taken to be inside `root_fd`, which they
 * cannot leave; with -1 the path is our own. Returns -1 with errno on failure. */
int open_regular_file(int root_fd, const char *path);

#define OUT_OF_DESCRIPTORS_MESSAGE                                                                 \
	"stackshot ran out of file descriptors, so some stacks, names or lines are missing. "      \
	"Raise the limit with ulimit -n."

static inline bool is_out_of_descriptors(int cause)
{
	return cause == EMFILE || cause == ENFILE;
}
