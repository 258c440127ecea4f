/* A file's bytes as they were when it was opened, read a block at a time. Unlike a mapping of the
 * file, they cannot change or vanish once they have been read, and they do not hold the file. */
#pragma once

#include "base/base.h"

enum { MAX_READ_BYTES = 1 << 30 };

typedef struct FileCache FileCache;

/* Takes over fd. NULL, with errno, unless it is a regular file that holds something. */
FileCache *file_cache_new(int fd);
FileCache *file_cache_of_bytes(GBytes *bytes);
/* Has what `cache` has read so far, shares nothing that changes, and has no descriptor. */
FileCache *file_cache_copy(const FileCache *cache);
/* Reads through `source`, which must outlive it. Its bytes may be written to. */
FileCache *file_cache_overlay(FileCache *source);
void file_cache_free(FileCache *cache);

int file_cache_descriptor(const FileCache *cache);
/* Takes over fd, which is -1 or the same file again, and gives up the descriptor that it had. */
int file_cache_swap_descriptor(FileCache *cache, int fd);
/* Whether fd is the file that was opened, untouched since. */
bool file_cache_is_of(const FileCache *cache, int fd);

uint64_t file_cache_size(const FileCache *cache);
/* NULL past the end, and for what had not been read by the time the file changed or was closed. */
uint8_t *file_cache_bytes(FileCache *cache, uint64_t offset, uint64_t size);
/* The first byte, in memory where those that have not been read are zeros. */
uint8_t *file_cache_start(FileCache *cache);
/* Reads all that will ever be wanted, after which changes to the file no longer matter. */
void file_cache_complete(FileCache *cache, uint64_t size);
bool file_cache_is_complete(const FileCache *cache);

/* Names the bytes that identify the contents, so that a new time alone is not a change. */
void file_cache_set_fingerprint(FileCache *cache, uint64_t offset, uint64_t size);
/* Asks the kernel. Once it is true, it stays so. */
bool file_cache_is_stale(FileCache *cache);
