#include "core/unpack.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zstd.h>

enum { CHUNK_BYTES = 1 << 20, HOLE_BYTES = 4096 };
/* Other programs need the disk too. */
enum { LEFT_FREE_BYTES = 256 << 20 };
#define MAX_UNPACKED_BYTES ((uint64_t)MAX_UNPACKED_GIB << 30)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DCtx, ZSTD_freeDCtx)

typedef struct {
	int fd;
	const char *folder;
	uint64_t size;
} Copy;

/* Short only at the end; -1 on failure. */
static ssize_t read_chunk(int fd, uint8_t *chunk)
{
	ssize_t done = 0, got = 1;
	while (done < CHUNK_BYTES && (got = read(fd, chunk + done, CHUNK_BYTES - done)) > 0)
		done += got;
	return got < 0 ? -1 : done;
}

static bool fail_to_read(GError **error)
{
	return fail(error, "%s", g_strerror(errno));
}

static bool begins_with(const uint8_t *bytes, size_t size, const char *magic)
{
	return size >= strlen(magic) && !memcmp(bytes, magic, strlen(magic));
}

static bool check_start(const uint8_t *bytes, size_t size, GError **error)
{
	static const struct {
		const char *magic, *tool;
	} others[] = { { "\x1f\x8b", "gunzip" },
		       { "\3757zXZ", "unxz" },
		       { "\x04\x22\x4d\x18", "unlz4" },
		       { "BZh", "bunzip2" },
		       { "ProblemType:", "apport-unpack" } };
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (begins_with(bytes, size, others[i].magic))
			return fail(error, "it is packed, and not with zstd; use %s first",
				    others[i].tool);
	if (!size)
		return fail(error,
			    "it is empty; the limit of ulimit -c may be 0, or the disk full");
	return begins_with(bytes, size, ELFMAG) ||
	       fail(error, "it is not a core file; coredumpctl dump or gcore gives one");
}

static bool refuse_size(GError **error)
{
	return fail(error, "it unpacks to more than the limit of %d GiB; unpack it yourself",
		    MAX_UNPACKED_GIB);
}

static bool write_unless_full(const Copy *copy, const uint8_t *bytes, size_t size, uint64_t offset)
{
	struct statvfs disk;
	bool is_full = fstatvfs(copy->fd, &disk) == 0 && disk.f_blocks &&
		       disk.f_bavail * disk.f_frsize < LEFT_FREE_BYTES;
	errno = ENOSPC;
	return !is_full && pwrite(copy->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool is_hole(const uint8_t *bytes, size_t size)
{
	static const uint8_t zeros[HOLE_BYTES];
	return !memcmp(bytes, zeros, MIN(size, HOLE_BYTES));
}

static bool append(Copy *copy, const uint8_t *bytes, size_t size, GError **error)
{
	if (copy->size + size > MAX_UNPACKED_BYTES)
		return refuse_size(error);
	for (size_t start = 0, end; start < size; start = end + HOLE_BYTES) {
		for (end = start; end < size && !is_hole(bytes + end, size - end);)
			end = MIN(end + HOLE_BYTES, size);
		if (end > start &&
		    !write_unless_full(copy, bytes + start, end - start, copy->size + start))
			return fail(error,
				    "cannot unpack it in %s: %s; set TMPDIR to another folder",
				    copy->folder, g_strerror(errno));
	}
	copy->size += size;
	return true;
}

static bool copy_plain(int fd, uint8_t *chunk, ssize_t size, Copy *copy, GError **error)
{
	for (; size > 0; size = read_chunk(fd, chunk))
		if (!append(copy, chunk, size, error))
			return false;
	return size == 0 || fail_to_read(error);
}

static bool copy_compressed(int fd, uint8_t *chunk, ssize_t size, Copy *copy, GError **error)
{
	uint64_t promised = ZSTD_getFrameContentSize(chunk, size);
	if (promised < ZSTD_CONTENTSIZE_ERROR && promised > MAX_UNPACKED_BYTES)
		return refuse_size(error);
	g_autoptr(ZSTD_DCtx) context = ZSTD_createDCtx();
	g_autofree uint8_t *plain = g_malloc(CHUNK_BYTES);
	for (; size > 0; size = read_chunk(fd, chunk)) {
		ZSTD_inBuffer in = { chunk, size };
		for (bool has_more = true; has_more;) {
			/* A block at a time, since a call that fails gives nothing. */
			ZSTD_outBuffer out = { plain, ZSTD_DStreamOutSize() };
			size_t result = ZSTD_decompressStream(context, &out, &in);
			if (ZSTD_isError(result))
				return copy->size || fail(error, "zstd cannot unpack it: %s",
							  ZSTD_getErrorName(result));
			if ((!copy->size && out.pos && !check_start(plain, out.pos, error)) ||
			    !append(copy, plain, out.pos, error))
				return false;
			has_more = in.pos < in.size || out.pos == out.size;
		}
	}
	if (size < 0)
		return fail_to_read(error);
	return copy->size || fail(error, "it is cut short before anything can be unpacked");
}

static int create_nameless(const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, "stackshot-core-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
	if (fd >= 0)
		unlink(path);
	else
		(void)fail(error, "cannot unpack it in %s: %s; set TMPDIR to another folder",
			   folder, g_strerror(errno));
	return fd;
}

int unpack_core(int fd, GError **error)
{
	g_autofree uint8_t *chunk = g_malloc(CHUNK_BYTES);
	struct stat status;
	ssize_t size = fstat(fd, &status) == 0 ? read_chunk(fd, chunk) : -1;
	if (size < 0) {
		fail_to_read(error);
		return -1;
	}
	bool is_compressed = begins_with(chunk, size, "\x28\xb5\x2f\xfd");
	if (!is_compressed && !check_start(chunk, size, error))
		return -1;
	if (!is_compressed && S_ISREG(status.st_mode))
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);

	/* Not /tmp, which is often in memory. */
	const char *folder = g_getenv("TMPDIR") ?: "/var/tmp";
	auto_close int unpacked = create_nameless(folder, error);
	Copy copy = { unpacked, folder };
	if (unpacked < 0 ||
	    !(is_compressed ? copy_compressed : copy_plain)(fd, chunk, size, &copy, error))
		return -1;
	if (ftruncate(unpacked, (off_t)copy.size) == 0)
		return steal_descriptor(&unpacked);
	(void)fail_with_errno(error, "cannot unpack it in %s", folder);
	return -1;
}
