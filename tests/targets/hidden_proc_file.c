/* A library to preload, with which /proc looks as it does in some sandboxes and kernels: it lacks
 * the files that HIDDEN names. */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef HIDDEN
#define HIDDEN "/schedstat"
#endif

enum { CURRENT_FOLDER = -100 }; /* fcntl.h would declare open in another way */

int open(const char *path, int flags, int mode);
int open64(const char *path, int flags, int mode) __attribute__((alias("open")));

int open(const char *path, int flags, int mode)
{
	if (!strstr(path, HIDDEN))
		return (int)syscall(SYS_openat, CURRENT_FOLDER, path, flags, mode);
	errno = ENOENT;
	return -1;
}
