#include "format/output_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/resource.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/gzip.h"
#include "base/open_files.h"
#include "format/output_place.h"

/* /dev/stdout and its kin name a stream, even when that stream goes to a regular file. */
static bool names_own_stream(const char *path)
{
	return g_regex_match_simple("^/dev/(std(in|out|err)|fd/\\d+)$", path, G_REGEX_RAW, 0);
}

static bool is_stream(const OutputPlace *place)
{
	return place->fd >= 0 && !S_ISREG(place->status.st_mode);
}

/* It is private until it has the old file's owner and permissions. */
static int create_beside(const OutputPlace *place, char **temporary)
{
	*temporary = g_strdup_printf(".stackshot-%08x%08x", g_random_int(), g_random_int());
	return openat(place->folder_fd, *temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		      place->fd >= 0 ? 0600 : 0666);
}

static void keep_access(const OutputPlace *place, int fd)
{
	static const char acl_name[] = "system.posix_acl_access";
	const struct stat *old = &place->status;
	mode_t mode = old->st_mode & 0777;
	bool has_group =
		fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, -1, old->st_gid) == 0;
	if (!has_group) /* our own group must not get what was meant for another */
		mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;

	g_autofree char *path = descriptor_path(place->fd), *acl = g_malloc(XATTR_SIZE_MAX);
	ssize_t size = getxattr(path, acl_name, acl, XATTR_SIZE_MAX);
	if (size > 0 && has_group)
		fsetxattr(fd, acl_name, acl, size, 0);
	else
		fremovexattr(fd, acl_name); /* which the folder may have handed down */
	fchmod(fd, mode);
}

static bool cannot_write(const char *path, GError **error)
{
	if (errno == EXDEV)
		return fail(
			error,
			"cannot write %s: another user's symbolic link leads to a place that is "
			"not that user's; give the real path",
			path);
	const char *remedy = errno == ENOENT ? "create its directory first"
			     : errno == ENOSPC || errno == EDQUOT
				     ? "free some space, or choose another path"
				     : "choose another path";
	return fail(error, "cannot write %s: %s; %s", path, g_strerror(errno), remedy);
}

/* A full disk still lets an empty file be made. Past a limit on size, a write would kill us. */
static bool has_room(int fd)
{
	struct rlimit size;
	return (getrlimit(RLIMIT_FSIZE, &size) == 0 && !size.rlim_cur) || write(fd, "", 1) == 1;
}

bool output_file_check(const char *path, GError **error)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(path, "/")) {
		errno = EISDIR;
		return cannot_write(path, error);
	}
	if (access(path, W_OK) && errno != ENOENT)
		return cannot_write(path, error);
	if (names_own_stream(path))
		return true;
	g_auto(OutputPlace) place = NO_OUTPUT_PLACE;
	if (!output_place_find(path, &place))
		return cannot_write(path, error);
	if (is_stream(&place))
		return true;
	g_autofree char *temporary = NULL;
	auto_close int fd = create_beside(&place, &temporary);
	if (fd < 0)
		return cannot_write(path, error);
	unlinkat(place.folder_fd, temporary, 0);
	return has_room(fd) || cannot_write(path, error);
}

bool output_file_is_regular(const char *path)
{
	g_auto(OutputPlace) place = NO_OUTPUT_PLACE;
	return !names_own_stream(path) && output_place_find(path, &place) && !is_stream(&place);
}

/* Closes fd. */
static bool write_descriptor(int fd, const char *path, const Format *format, const Report *report,
			     GError **error)
{
	auto_close int kept_fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (kept_fd < 0) {
		close_descriptor(&fd);
		return cannot_write(path, error);
	}
	bool compresses = path_asks_for_gzip(path) && !format->is_compressed;
	FILE *out = compresses ? gzip_open_to_write(fd) : fdopen(fd, "w");
	if (!out)
		return cannot_write(path, error);
	bool written = format->write(report, out, error);
	if (written && (fflush(out) || ferror(out)))
		written = cannot_write(path, error);
	/* Some file systems report a full disk only when the data is synced. */
	if ((fclose(out) || (fsync(kept_fd) && errno != EINVAL)) && written)
		written = cannot_write(path, error);
	return written;
}

static int open_stream(const char *path)
{
	return open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
}

bool output_file_write(const char *path, const Format *format, const Report *report, GError **error)
{
	if (names_own_stream(path))
		return write_descriptor(open_stream(path), path, format, report, error);
	g_auto(OutputPlace) place = NO_OUTPUT_PLACE;
	if (!output_place_find(path, &place))
		return cannot_write(path, error);
	if (is_stream(&place)) {
		g_autofree char *found = descriptor_path(place.fd);
		return write_descriptor(open_stream(found), path, format, report, error);
	}

	g_autofree char *temporary = NULL;
	int fd = create_beside(&place, &temporary);
	if (fd < 0)
		return cannot_write(path, error);
	if (place.fd >= 0)
		keep_access(&place, fd);
	bool written = write_descriptor(fd, path, format, report, error) &&
		       (renameat(place.folder_fd, temporary, place.folder_fd, place.name) == 0 ||
			cannot_write(path, error));
	if (!written)
		unlinkat(place.folder_fd, temporary, 0);
	return written;
}
