#include "runtime/perf_map/perf_map_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "image/open_file.h"
#include "process/task.h"

enum { CLOCK_SLACK_SECONDS = 2 };

/* Anyone can write to /tmp, and nobody removes the maps of processes that have ended. */
static bool is_from_this_process(const PerfMapFile *file, const struct stat *status)
{
	g_autofree char *directory =
		g_strdup_printf("/proc/%d/task/%d", address_space_pid(file->space),
				address_space_thread(file->space));
	struct stat process;
	TaskStat leader;
	if (stat(directory, &process) != 0 ||
	    !read_process_stat(address_space_pid(file->space), &leader) ||
	    status->st_mtime < (time_t)unix_start_time(&leader) - CLOCK_SLACK_SECONDS)
		return false;
	if (status->st_uid == process.st_uid || status->st_uid == 0)
		return true;
	warnings_add(file->warnings, WARNING_PERF_MAP_IGNORED,
		     "%s belongs to user %u, not to the process's user or root, so its names for "
		     "JIT code are not used. Remove it and let the process write its own.",
		     file->path, status->st_uid);
	return false;
}

static bool read_tail(int fd, off_t end, char *tail, size_t size)
{
	memset(tail, 0, size);
	ssize_t wanted = MIN(end, (off_t)size);
	return pread(fd, tail, wanted, end - wanted) == wanted;
}

static bool only_grew(const PerfMapFile *file, int fd, const struct stat *status)
{
	char tail[sizeof(file->tail)];
	return file->names && status->st_ino == file->seen.st_ino &&
	       status->st_size > file->seen.st_size &&
	       read_tail(fd, file->consumed, tail, sizeof(tail)) &&
	       memcmp(tail, file->tail, sizeof(tail)) == 0;
}

static void consume(PerfMapFile *file, int fd, off_t size)
{
	char text[65536];
	ssize_t count;
	file->is_over_limit = size > MAX_PERF_MAP_BYTES;
	while (!file->is_over_limit && file->consumed < size &&
	       (count = pread(fd, text, sizeof(text), file->consumed)) > 0) {
		perf_map_add_text(file->names, text, count);
		file->consumed += count;
		file->is_over_limit = perf_map_size(file->names) > MAX_PERF_MAP_NAMES;
	}
	read_tail(fd, file->consumed, file->tail, sizeof(file->tail));
	if (!file->is_over_limit)
		return;
	/* The unread lines might override any of the others. */
	g_clear_pointer(&file->names, perf_map_free);
	warnings_add(file->warnings, WARNING_PERF_MAP_IGNORED,
		     "%s is over the limit of %d MiB or %d functions, so JIT code has no names. "
		     "Restart the process to get a fresh map.",
		     file->path, MAX_PERF_MAP_BYTES >> 20, MAX_PERF_MAP_NAMES);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

void perf_map_file_update(PerfMapFile *file)
{
	int root = address_space_root(file->space);
	if (root < 0 || file->is_over_limit)
		return;
	auto_close int fd = open_regular_file(root, file->path);
	if (fd < 0 && is_out_of_descriptors(errno))
		warnings_add(file->warnings, WARNING_OUT_OF_DESCRIPTORS,
			     OUT_OF_DESCRIPTORS_MESSAGE);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0 || is_unchanged(&status, &file->seen))
		return;

	if (only_grew(file, fd, &status)) {
		consume(file, fd, status.st_size);
	} else if (is_from_this_process(file, &status)) {
		perf_map_free(file->names);
		file->names = perf_map_new();
		file->consumed = 0;
		consume(file, fd, status.st_size);
	}
	file->seen = status;
}

void perf_map_file_clear(PerfMapFile *file)
{
	g_free(file->path);
	perf_map_free(file->names);
}
