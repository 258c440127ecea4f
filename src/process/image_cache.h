/* The images of a run, and which of them are in use. Only those need their files. The others are
 * closed, and the latest of them are kept in case their programs are run again. */
#pragma once

#include "image/source.h"
#include "process/loaded_code.h"

/* The spaces that use the cache, which each keep it alive. */
void image_cache_add_space(ImageCache *cache, AddressSpace *space);
void image_cache_remove_space(ImageCache *cache, AddressSpace *space);
GQueue *image_cache_spaces(ImageCache *cache);

/* Each of these three begins a use of the image that it returns, unless that is NULL. */

/* The mapped file itself, if it can be found. On failure errno says why. */
Image *image_cache_open(ImageCache *cache, const Mapping *mapping, const ProcessView *view);
/* The last image that any process had for a mapping with this device, inode and path. */
Image *image_cache_recall(ImageCache *cache, const Mapping *mapping);
/* From the bytes of the vDSO or of a rebuilt file, which may be NULL. */
Image *image_cache_add_bytes(ImageCache *cache, const Mapping *mapping, GBytes *bytes);

/* Quick. The image, which may be NULL, stays valid until image_cache_close_unused. */
void image_cache_end_use(Image *image, const ProcessView *view);
/* If the image was opened through a process that no longer uses it, opens it through this one. The
 * other's mount and root are then free. */
void image_cache_continue_use(Image *image, const Mapping *mapping, const ProcessView *view);

/* Names are taken in the background. */
void image_cache_close_unused(ImageCache *cache, const DebugOptions *options);
/* Returns when all names have been taken. */
void image_cache_close_all(ImageCache *cache, const DebugOptions *options);

/* Whether another thread is taking names. */
bool image_cache_is_busy(const ImageCache *cache);

/* Whether a mapped file could not be opened for lack of descriptors. */
bool image_cache_lacked_descriptors(const ImageCache *cache);
