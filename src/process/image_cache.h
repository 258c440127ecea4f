/* What address spaces use of an ImageCache. */
#pragma once

#include "process/address_space.h"

/* Each returns a new reference, or NULL. */

/* The mapped file itself, if it can be found. */
Image *image_cache_open(ImageCache *cache, const Mapping *mapping, pid_t tid, int root_fd);
/* The last image that any process had for a mapping with this device, inode and path. */
Image *image_cache_recall(ImageCache *cache, const Mapping *mapping);
/* From the bytes of the vDSO or of a rebuilt file, which may be NULL. */
Image *image_cache_add_bytes(ImageCache *cache, const Mapping *mapping, GBytes *bytes);
