/* A file that a dead process had mapped. The core has only its first page, against which any file
 * that we find is checked. */
#pragma once

#include "base/warnings.h"
#include "core/core_file.h"
#include "image/image.h"

typedef struct {
	const char *sysroot; /* may be NULL */
	int root_fd; /* of that, or of our own root */
	const char *core_folder; /* may be NULL */
} BinaryPlaces;

typedef struct {
	char *path;
	uint64_t header_address; /* where its start was mapped, or 0 */
	uint64_t page_bytes; /* of the core's machine */
	bool was_sought, is_unchecked;
	Image *first_page; /* NULL if the core lacks it, or it is no ELF file */
	Image *file; /* NULL if none was found, or all were refused */
	char *refusal; /* of the first that was */
} CoreBinary;

CoreBinary *core_binary_new(const char *path);
void core_binary_free(CoreBinary *binary);

/* Fills in the rest, once. */
void core_binary_seek(CoreBinary *binary, CoreFile *core, const BinaryPlaces *places);
/* The loadable segment at this offset of the file, also if only the first page is known. */
const Segment *core_binary_segment(const CoreBinary *binary, uint64_t offset);
/* Says what is wrong with it, if anything. */
void core_binary_warn(const CoreBinary *binary, Warnings *warnings);
