/* One ELF file, which may be damaged or hostile. Addresses here are the file's own, not those of
 * any process. Nothing is read before it is needed, and nothing is thread-safe. */
#pragma once

#include <gelf.h>

#include "base/range.h"
#include "image/file_cache.h"

typedef struct Image Image;

/* A file as it is loaded. An address in the process is one in the image plus the bias. */
typedef struct {
	Image *image;
	uint64_t bias;
} LoadedImage;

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
/* Keeps only the label: the path, the name, the build id and what is attached to the label. */
Image *image_ref_label(Image *image);
void image_unref_label(Image *image);
/* For another thread to use. It has what has been read so far, and no descriptors. May be NULL. */
Image *image_copy(const Image *image);

/* A closed image holds neither its file nor its root, and has only what it had read by then. */
void image_close(Image *image);
void image_close_file(Image *image);
/* Whether fd, which may be an O_PATH one, is the image's file with the same contents. */
bool image_is_of_file(const Image *image, int fd);
/* As image_open, with a descriptor that image_is_of_file has accepted. */
void image_reopen(Image *image, int fd, int root_fd);
/* Between an image and its copy. */
void image_move_descriptors(Image *from, Image *to);
/* Unless it is larger than this. Nothing that is done to the file afterwards matters. */
void image_read_whole(Image *image, uint64_t most_bytes);

const char *image_path(const Image *image);
const char *image_name(const Image *image); /* the last part of the path */
const char *image_build_id(const Image *image); /* in hex, or NULL */
char *build_id_in_hex(const uint8_t *bytes, size_t size);
uint64_t image_entry(const Image *image);
size_t image_word_size(const Image *image); /* 4 or 8 */
uint16_t image_machine(const Image *image); /* EM_* */
bool image_is_from_memory(const Image *image);
/* Whether the file has been written to since it was opened. Costs a system call. */
bool image_is_overwritten(Image *image);

FileCache *image_file(Image *image);
int image_root(const Image *image); /* -1 if it is our own */
int image_descriptor(const Image *image); /* -1 if it came from bytes, or is closed */

typedef struct {
	uint32_t type, flags; /* PT_*, PF_* */
	uint64_t address, memory_size, offset, file_size;
} Segment;

const Segment *image_segments(const Image *image, size_t *count);

/* The loadable segment around an address, or NULL. */
const Segment *image_segment_at(const Image *image, uint64_t address);

/* Where the headers of the sections are in the file. */
Range image_section_table(const Image *image);
/* Sections that take no room in the file (.bss, and the code in a debug file) are not found. */
bool image_section(Image *image, const char *name, Range *range);
bool image_section_header(Image *image, const char *name, GElf_Shdr *header);
/* As they are in the file, which may be compressed. Valid as long as the image. */
const uint8_t *image_section_bytes(Image *image, const char *name, size_t *size);
const uint8_t *image_file_bytes(Image *image, uint64_t offset, uint64_t size);

/* Bytes of the loadable segments, valid as long as the image; NULL unless all are in the file.
 * Cheap enough to call for every word, and safe if the file is truncated meanwhile. */
const uint8_t *image_bytes(Image *image, uint64_t address, size_t size);
/* A little-endian number of up to 8 bytes. */
bool image_read_number(Image *image, uint64_t address, size_t size, uint64_t *number);

/* A slot for what another file derives from an image and wants to keep as long as the image
 * lives. `key` is the address of one of that file's own static objects. */
void *image_attachment(Image *image, const void *key);
void image_attach(Image *image, const void *key, void *data, GDestroyNotify destroy);
/* An attached table whose keys are addresses, empty at first. */
GHashTable *image_attached_table(Image *image, const void *key, GDestroyNotify free_value);
/* The same as image_attach, for what is still needed when the image is only a label. */
void image_attach_to_label(Image *image, const void *key, void *data, GDestroyNotify destroy);
