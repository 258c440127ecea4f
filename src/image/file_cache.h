/* A file's bytes as they were when it was opened, read a block at a time. Unlike a mapping of the
 * file, they cannot change or vanish once they have been read. */
#pragma once

#include "base/base.h"

enum { MAX_READ_BYTES = 1 << 30 };

typedef struct FileCache FileCache;

/* Borrows fd. NULL, with errno, unless it is a regular file that holds something. */
FileCache *file_cache_new(int fd);
FileCache *file_cache_copy_of(GBytes *bytes);
void file_cache_free(FileCache *cache);

uint64_t file_cache_size(const FileCache *cache);
/* NULL past the end, and for what had not been read by the time the file changed. */
uint8_t *file_cache_bytes(FileCache *cache, uint64_t offset, uint64_t size);

/* Names the bytes that identify the contents, so that a new time alone is not a change. */
void file_cache_set_fingerprint(FileCache *cache, uint64_t offset, uint64_t size);
/* Asks the kernel. Once it is true, it stays so. */
bool file_cache_is_stale(FileCache *cache);
