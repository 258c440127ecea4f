/* Opens paths that a target chose. */
#pragma once

/* For reading. Opens nothing but a regular file, since a FIFO would block and a device may act on
 * being opened. The path and its symbolic links are taken to be inside `root_fd`, which they
 * cannot leave; with -1 the path is our own. Returns -1 with errno on failure. */
int open_regular_file(int root_fd, const char *path);
