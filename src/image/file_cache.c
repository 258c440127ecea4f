#include "image/file_cache.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 14, MAX_FINGERPRINT_BYTES = 64 };

struct FileCache {
	int fd;
	uint8_t *bytes;
	uint64_t size;
	bool *block_is_read;
	struct stat opened;
	uint64_t fingerprint_offset, fingerprint_size;
	bool stale, is_complete;
	GBytes *memory; /* holds the bytes, if they came from no file */
	FileCache *source; /* of an overlay */
};

static uint64_t reserved_size(uint64_t size)
{
	return size + size / BLOCK_BYTES + 1;
}

/* Only the pages that are filled take memory. */
static FileCache *reserve(uint64_t size)
{
	uint8_t *bytes = mmap(NULL, reserved_size(size), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (bytes == MAP_FAILED)
		return NULL;
	madvise(bytes, reserved_size(size), MADV_NOHUGEPAGE);
	FileCache *cache = g_new(FileCache, 1);
	*cache = (FileCache){ -1, bytes, size, (bool *)bytes + size };
	return cache;
}

FileCache *file_cache_new(int fd)
{
	auto_close int owned = fd;
	struct stat status;
	if (fstat(fd, &status) != 0)
		return NULL;
	if (!S_ISREG(status.st_mode) || status.st_size <= 0) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
		return NULL;
	}
	FileCache *cache = reserve(status.st_size);
	if (cache) {
		cache->fd = steal_descriptor(&owned);
		cache->opened = status;
	}
	return cache;
}

FileCache *file_cache_of_bytes(GBytes *bytes)
{
	size_t size;
	uint8_t *data = (uint8_t *)g_bytes_get_data(bytes, &size);
	FileCache *cache = g_new(FileCache, 1);
	*cache = (FileCache){ -1, data, size, .is_complete = true, .memory = g_bytes_ref(bytes) };
	return cache;
}

static void copy_block(FileCache *to, const FileCache *from, uint64_t block)
{
	uint64_t offset = block * BLOCK_BYTES;
	memcpy(to->bytes + offset, from->bytes + offset, MIN(BLOCK_BYTES, from->size - offset));
	to->block_is_read[block] = true;
}

static bool has_block(const FileCache *cache, uint64_t block)
{
	return cache->memory || cache->block_is_read[block];
}

FileCache *file_cache_copy(const FileCache *cache)
{
	if (cache->memory)
		return file_cache_of_bytes(cache->memory);
	FileCache *copy = reserve(cache->size);
	if (!copy)
		return NULL;
	copy->opened = cache->opened;
	copy->fingerprint_offset = cache->fingerprint_offset;
	copy->fingerprint_size = cache->fingerprint_size;
	copy->stale = cache->stale;
	copy->is_complete = cache->is_complete;
	for (uint64_t block = 0; block * BLOCK_BYTES < cache->size; block++)
		if (has_block(cache, block))
			copy_block(copy, cache, block);
	return copy;
}

FileCache *file_cache_overlay(FileCache *source)
{
	FileCache *overlay = reserve(source->size);
	if (overlay)
		overlay->source = source;
	return overlay;
}

void file_cache_free(FileCache *cache)
{
	if (!cache)
		return;
	if (cache->memory)
		g_bytes_unref(cache->memory);
	else
		munmap(cache->bytes, reserved_size(cache->size));
	close_descriptor(&cache->fd);
	g_free(cache);
}

int file_cache_descriptor(const FileCache *cache)
{
	return cache->fd;
}

int file_cache_swap_descriptor(FileCache *cache, int fd)
{
	/* The last chance to learn why its bytes will be missing. */
	file_cache_is_stale(cache);
	int old = cache->fd;
	cache->fd = fd;
	return old;
}

static bool is_same_time(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec == b->tv_sec && a->tv_nsec == b->tv_nsec;
}

bool file_cache_is_of(const FileCache *cache, int fd)
{
	struct stat now;
	const struct stat *then = &cache->opened;
	if (cache->memory || cache->stale || fstat(fd, &now) != 0 || now.st_dev != then->st_dev ||
	    now.st_ino != then->st_ino || now.st_size != then->st_size ||
	    !is_same_time(&now.st_mtim, &then->st_mtim))
		return false;
	/* Once we let go, another file can get the inode, and cp -p gives it the same mtime. */
	return cache->fd >= 0 || is_same_time(&now.st_ctim, &then->st_ctim);
}

uint64_t file_cache_size(const FileCache *cache)
{
	return cache->size;
}

static bool read_blocks(FileCache *cache, uint64_t first, uint64_t end)
{
	FileCache *file = cache->source ?: cache;
	uint64_t offset = first * BLOCK_BYTES;
	uint64_t limit = MIN(end * BLOCK_BYTES, cache->size);
	while (offset < limit && !file->stale && !file->is_complete) {
		ssize_t count = pread(file->fd, cache->bytes + offset, limit - offset, offset);
		if (count > 0)
			offset += count;
		else if (count == 0 || errno != EINTR)
			break;
	}
	if (file_cache_is_stale(file) || offset < limit) {
		/* libdw may look at an overlay's bytes without asking. */
		memset(cache->bytes + first * BLOCK_BYTES, 0, offset - first * BLOCK_BYTES);
		return false;
	}
	memset(cache->block_is_read + first, true, end - first);
	return true;
}

/* Whether it takes no reading of the file. */
static bool find_block(FileCache *cache, uint64_t block)
{
	if (!has_block(cache, block) && cache->source && has_block(cache->source, block))
		copy_block(cache, cache->source, block);
	return has_block(cache, block);
}

uint8_t *file_cache_bytes(FileCache *cache, uint64_t offset, uint64_t size)
{
	if (!cache->bytes || offset > cache->size || size > cache->size - offset ||
	    size > MAX_READ_BYTES)
		return NULL;
	uint64_t end = cache->memory ? 0 : (offset + size + BLOCK_BYTES - 1) / BLOCK_BYTES;
	for (uint64_t block = offset / BLOCK_BYTES; block < end; block++) {
		uint64_t first = block;
		while (block < end && !find_block(cache, block))
			block++;
		if (block > first && !read_blocks(cache, first, block))
			return NULL;
	}
	return cache->bytes + offset;
}

uint8_t *file_cache_start(FileCache *cache)
{
	return cache->bytes;
}

void file_cache_complete(FileCache *cache, uint64_t size)
{
	if (file_cache_bytes(cache, 0, MIN(size, cache->size)))
		cache->is_complete = true;
}

bool file_cache_is_complete(const FileCache *cache)
{
	return cache->is_complete;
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
	if (cache->fd < 0 || cache->stale || cache->is_complete)
		return cache->stale;
	struct stat status;
	cache->stale = fstat(cache->fd, &status) != 0 || (uint64_t)status.st_size != cache->size ||
		       (!is_same_time(&status.st_mtim, &cache->opened.st_mtim) &&
			!fingerprint_is_intact(cache));
	return cache->stale;
}
