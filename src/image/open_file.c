#include "image/open_file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/open_files.h"

static int locate(int root_fd, const char *path)
{
	if (root_fd < 0)
		return open(path, O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	return (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
}

/* For kernels before 5.6, and sandboxes, that have no openat2: no links at all, and no "..". */
static int locate_without_links(int root_fd, const char *path)
{
	g_autofree char *plain = g_canonicalize_filename(path, "/");
	g_auto(GStrv) parts = g_strsplit(plain, "/", -1);
	int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
	for (char **part = parts; *part && fd >= 0; part++) {
		auto_close int parent = fd;
		fd = openat(parent, **part ? *part : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	return fd;
}

int open_regular_file(int root_fd, const char *path)
{
	auto_close int place = locate(root_fd, path);
	if (place < 0 && root_fd >= 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		place = locate_without_links(root_fd, path);
	struct stat status;
	if (place < 0 || fstat(place, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
		return -1;
	}
	g_autofree char *again = descriptor_path(place);
	/* O_NONBLOCK, because someone's lease on the file would make us wait. */
	return open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
