#include "base/gzip.h"

#include <zlib.h>

#include "base/base.h"

static ssize_t read_gzip(void *file, char *bytes, size_t size)
{
	int got = gzread(file, bytes, MIN(size, INT_MAX)), code;
	gzerror(file, &code);
	if (got < 0 && code != Z_ERRNO)
		errno = EBADMSG;
	return got;
}

static ssize_t write_gzip(void *file, const char *bytes, size_t size)
{
	return (ssize_t)gzfwrite(bytes, 1, size, file);
}

static int close_gzip(void *file)
{
	return gzclose(file) == Z_OK ? 0 : EOF;
}

static FILE *open_gzip(int fd, const char *mode)
{
	gzFile file = fd < 0 ? NULL : gzdopen(fd, mode);
	if (!file) {
		close_descriptor(&fd);
		return NULL;
	}
	return fopencookie(file, mode,
			   (cookie_io_functions_t){ read_gzip, write_gzip, .close = close_gzip });
}

FILE *gzip_open_to_read(int fd)
{
	return open_gzip(fd, "r");
}

/* The quickest level, as a recording is written again and again. */
FILE *gzip_open_to_write(int fd)
{
	return open_gzip(fd, "w1");
}
