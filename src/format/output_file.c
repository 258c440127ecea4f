#include "format/output_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* /dev/stdout and its kin name a stream, even when that stream goes to a regular file. */
static bool is_stream(const char *path)
{
	struct stat status;
	return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static char *resolved(const char *path)
{
	char *real = realpath(path, NULL);
	return real ? real : g_strdup(path);
}

static int create_beside(const char *path, char **temporary)
{
	g_autofree char *directory = g_path_get_dirname(path);
	*temporary = g_build_filename(directory, ".stackshot-XXXXXX", NULL);
	return g_mkstemp_full(*temporary, O_WRONLY | O_CLOEXEC, 0666);
}

static bool cannot_write(const char *path, GError **error)
{
	const char *remedy = errno == ENOENT ? "create its directory first"
			     : errno == ENOSPC || errno == EDQUOT
				     ? "free some space, or choose another path"
				     : "choose another path";
	return fail(error, "cannot write %s: %s; %s", path, g_strerror(errno), remedy);
}

bool output_file_check(const char *path, GError **error)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
		errno = EISDIR;
		return cannot_write(path, error);
	}
	if (access(path, W_OK) && errno != ENOENT)
		return cannot_write(path, error);
	if (is_stream(path))
		return true;
	g_autofree char *real = resolved(path), *temporary = NULL;
	auto_close int fd = create_beside(real, &temporary);
	if (fd < 0)
		return cannot_write(path, error);
	unlink(temporary);
	return true;
}

/* Closes fd. */
static bool write_descriptor(int fd, const char *path, const Format *format, const Report *report,
			     GError **error)
{
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	if (!out) {
		close_descriptor(&fd);
		return cannot_write(path, error);
	}
	bool written = format->write(report, out, error);
	/* Some file systems report a full disk only when the data is synced. */
	if (written && (fflush(out) || ferror(out) || (fsync(fd) && errno != EINVAL)))
		written = cannot_write(path, error);
	if (fclose(out) && written)
		written = cannot_write(path, error);
	return written;
}

bool output_file_write(const char *path, const Format *format, const Report *report, GError **error)
{
	if (is_stream(path))
		return write_descriptor(open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY),
					path, format, report, error);

	g_autofree char *real = resolved(path), *temporary = NULL;
	int fd = create_beside(real, &temporary);
	if (fd < 0)
		return cannot_write(path, error);
	struct stat old;
	if (stat(real, &old) == 0)
		fchmod(fd, old.st_mode & 0777);
	bool written = write_descriptor(fd, path, format, report, error) &&
		       (rename(temporary, real) == 0 || cannot_write(path, error));
	if (!written)
		unlink(temporary);
	return written;
}
