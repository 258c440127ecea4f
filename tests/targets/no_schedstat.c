/* A library to preload, with which /proc looks as it does in some sandboxes. */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *path, int flags, int mode);

int open(const char *path, int flags, int mode)
{
	if (!strstr(path, "/schedstat"))
		return (int)syscall(SYS_open, path, flags, mode);
	errno = ENOENT;
	return -1;
}
