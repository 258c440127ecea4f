#include "image/file_cache.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 14, MAX_FINGERPRINT_BYTES = 64 };

struct FileCache {
	int fd; /* -1 when all is in memory */
	uint8_t *bytes;
	uint64_t size;
	bool *block_is_read;
	struct timespec modified;
	uint64_t fingerprint_offset, fingerprint_size;
	bool stale;
};

static uint64_t reserved_size(uint64_t size)
{
	return size + size / BLOCK_BYTES + 1;
}

/* Only the pages that are filled take memory. */
static FileCache *reserve(int fd, uint64_t size)
{
	uint8_t *bytes = mmap(NULL, reserved_size(size), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (bytes == MAP_FAILED)
		return NULL;
	madvise(bytes, reserved_size(size), MADV_NOHUGEPAGE);
	FileCache *cache = g_new(FileCache, 1);
	*cache = (FileCache){ fd, bytes, size, (bool *)bytes + size };
	return cache;
}

FileCache *file_cache_new(int fd)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return NULL;
	if (!S_ISREG(status.st_mode) || status.st_size <= 0) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
		return NULL;
	}
	FileCache *cache = reserve(fd, status.st_size);
	if (cache)
		cache->modified = status.st_mtim;
	return cache;
}

FileCache *file_cache_copy_of(GBytes *bytes)
{
	size_t size;
	const void *data = g_bytes_get_data(bytes, &size);
	FileCache *cache = g_new(FileCache, 1);
	*cache = (FileCache){ -1, g_memdup2(data, size), size };
	return cache;
}

void file_cache_free(FileCache *cache)
{
	if (cache && cache->fd >= 0)
		munmap(cache->bytes, reserved_size(cache->size));
	else if (cache)
		g_free(cache->bytes);
	g_free(cache);
}

uint64_t file_cache_size(const FileCache *cache)
{
	return cache->size;
}

static bool read_blocks(FileCache *cache, uint64_t first, uint64_t end)
{
	uint64_t offset = first * BLOCK_BYTES;
	uint64_t limit = MIN(end * BLOCK_BYTES, cache->size);
	while (offset < limit && !cache->stale) {
		ssize_t count = pread(cache->fd, cache->bytes + offset, limit - offset, offset);
		if (count > 0)
			offset += count;
		else if (count == 0 || errno != EINTR)
			break;
	}
	if (file_cache_is_stale(cache) || offset < limit)
		return false;
	memset(cache->block_is_read + first, true, end - first);
	return true;
}

uint8_t *file_cache_bytes(FileCache *cache, uint64_t offset, uint64_t size)
{
	if (!cache->bytes || offset > cache->size || size > cache->size - offset ||
	    size > MAX_READ_BYTES)
		return NULL;
	uint64_t end = cache->fd < 0 ? 0 : (offset + size + BLOCK_BYTES - 1) / BLOCK_BYTES;
	for (uint64_t block = offset / BLOCK_BYTES; block < end; block++) {
		uint64_t first = block;
		while (block < end && !cache->block_is_read[block])
			block++;
		if (block > first && !read_blocks(cache, first, block))
			return NULL;
	}
	return cache->bytes + offset;
}

void file_cache_set_fingerprint(FileCache *cache, uint64_t offset, uint64_t size)
{
	if (size <= MAX_FINGERPRINT_BYTES && file_cache_bytes(cache, offset, size)) {
		cache->fingerprint_offset = offset;
		cache->fingerprint_size = size;
	}
}

static bool fingerprint_is_intact(const FileCache *cache)
{
	uint8_t now[MAX_FINGERPRINT_BYTES];
	ssize_t size = cache->fingerprint_size;
	return size && pread(cache->fd, now, size, cache->fingerprint_offset) == size &&
	       memcmp(now, cache->bytes + cache->fingerprint_offset, size) == 0;
}

bool file_cache_is_stale(FileCache *cache)
{
	if (cache->fd < 0 || cache->stale)
		return cache->stale;
	struct stat status;
	cache->stale = fstat(cache->fd, &status) != 0 || (uint64_t)status.st_size != cache->size ||
		       (memcmp(&status.st_mtim, &cache->modified, sizeof cache->modified) != 0 &&
			!fingerprint_is_intact(cache));
	return cache->stale;
}
