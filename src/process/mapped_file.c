#include "process/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/open_files.h"
#include "image/open_file.h"
#include "process/maps.h"

enum { MAX_DESCRIPTORS_SEARCHED = 1024 };

int reopen_for_reading(int path_fd)
{
	g_autofree char *path = descriptor_path(path_fd);
	/* Without O_NONBLOCK, a lease on the file would keep us waiting. */
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* On overlayfs and btrfs, stat and the maps file give one file different numbers. */
static bool has_same_numbers_when_mapped(int path_fd, const Mapping *mapping)
{
	auto_close int fd = reopen_for_reading(path_fd);
	void *page = fd < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	if (page == MAP_FAILED)
		return false;
	g_auto(Maps) own = { 0 };
	const Mapping *ours =
		maps_read("/proc/thread-self/maps", &own) ? maps_find(&own, (uintptr_t)page) : NULL;
	munmap(page, 1);
	return ours && maps_same_file(ours, mapping);
}

/* O_PATH, because merely opening a device or a FIFO can have effects. */
static int open_if_mapped(int directory, const char *path, const Mapping *mapping)
{
	auto_close int fd = openat(directory, path, O_PATH | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	if ((status.st_dev == mapping->device && status.st_ino == mapping->inode) ||
	    has_same_numbers_when_mapped(fd, mapping))
		return steal_descriptor(&fd);
	return -1;
}

/* Without descriptors the search ends, so that errno still gives that cause. */
static bool search_goes_on(int fd)
{
	return fd < 0 && !is_out_of_descriptors(errno);
}

/* Under /proc/TID, which unlike /proc/PID still works when the main thread has exited. */
static char *map_files_path(const Mapping *mapping, pid_t tid)
{
	return g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
			       mapping->end);
}

/* The paths of a process that has called chroot still begin with its root's. */
static int open_in_root(const Mapping *mapping, pid_t tid, int root_fd)
{
	int fd = open_if_mapped(root_fd, mapping->path + 1, mapping);
	if (!search_goes_on(fd))
		return fd;
	g_autofree char *link = g_strdup_printf("/proc/%d/root", tid);
	g_autofree char *root = g_file_read_link(link, NULL);
	if (!root || !g_str_has_prefix(mapping->path, root) || mapping->path[strlen(root)] != '/')
		return -1;
	return open_if_mapped(root_fd, mapping->path + strlen(root) + 1, mapping);
}

/* A library loaded from a memfd or from a temporary file is often still open. */
static int open_among_descriptors(const Mapping *mapping, pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd", tid);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	const char *name;
	int fd = -1;
	for (int i = 0; directory && search_goes_on(fd) && i < MAX_DESCRIPTORS_SEARCHED &&
			(name = g_dir_read_name(directory));
	     i++) {
		g_autofree char *link = g_build_filename(path, name, NULL);
		if (link_names_path(link, mapping->path))
			fd = open_if_mapped(AT_FDCWD, link, mapping);
	}
	return fd;
}

int mapped_file_find(const Mapping *mapping, pid_t tid, int root_fd)
{
	errno = ENOENT;
	if (mapping->path[0] != '/')
		return -1;
	int fd = open_in_root(mapping, tid, root_fd);
	if (!search_goes_on(fd))
		return fd;

	/* map_files takes a capability that most users lack. */
	g_autofree char *map_file = map_files_path(mapping, tid);
	g_autofree char *executable = g_strdup_printf("/proc/%d/exe", tid);
	/* For a name that only looks escaped or deleted. */
	g_autofree char *verbatim = g_file_read_link(map_file, NULL);
	const char *const paths[] = { map_file, executable, mapping->path, verbatim };
	for (size_t i = 0; search_goes_on(fd) && i < G_N_ELEMENTS(paths) && paths[i]; i++)
		fd = open_if_mapped(AT_FDCWD, paths[i], mapping);
	return search_goes_on(fd) ? open_among_descriptors(mapping, tid) : fd;
}

MappingState mapped_file_state(const Mapping *mapping, pid_t tid)
{
	g_autofree char *link = map_files_path(mapping, tid);
	if (link_names_path(link, mapping->path))
		return MAPPING_UNCHANGED;
	return g_file_test(link, G_FILE_TEST_IS_SYMLINK) ? MAPPING_REPLACED : MAPPING_GONE;
}
