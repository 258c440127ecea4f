/* One ELF file, which may be damaged or hostile. Addresses here are the file's own, not those of
 * any process. Nothing is read before it is needed, and nothing is thread-safe. */
#pragma once

#include <libelf.h>

#include "base/base.h"

typedef struct Image Image;

/* Takes over fd, also on failure. `path` is the file's name in the target's world, and `root_fd`
 * the root of that world, where debug files are looked for; it is duplicated if it differs from
 * ours, and may be -1. */
Image *image_open(int fd, const char *path, int root_fd, GError **error);
Image *image_open_path(const char *path, GError **error);
/* For the vDSO, and for a file that survives only in a process's memory. */
Image *image_from_bytes(GBytes *bytes, const char *path, GError **error);
Image *image_ref(Image *image);
void image_unref(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_unref)

const char *image_path(const Image *image);
const char *image_name(const Image *image); /* the last part of the path */
const char *image_build_id(const Image *image); /* in hex, or NULL */
bool image_is_position_independent(const Image *image);
uint64_t image_entry(const Image *image);

/* For the other files of this folder. NULL once the file has been overwritten in place. */
Elf *image_elf(Image *image);

typedef struct {
	uint32_t type, flags; /* PT_*, PF_* */
	uint64_t address, memory_size, offset, file_size;
} Segment;

const Segment *image_segments(const Image *image, size_t *count);

typedef struct {
	uint64_t address, size;
} Range;

bool image_section(Image *image, const char *name, Range *range);

/* Bytes of the loadable segments, valid as long as the image; NULL unless all are in the file.
 * Cheap enough to call for every word, and safe if the file is truncated meanwhile. */
const uint8_t *image_bytes(Image *image, uint64_t address, size_t size);

/* A slot for what another file derives from an image and wants to keep as long as the image
 * lives. `key` is the address of one of that file's own static objects. */
void *image_attachment(Image *image, const void *key);
void image_attach(Image *image, const void *key, void *data, GDestroyNotify destroy);
