/* Frees a target's files and mounts from our hold, so that it can delete and unmount them. Call
 * these only while no other thread uses the cache. */
#pragma once

#include "image/source.h"
#include "process/address_space.h"

/* Of what has gone with an exit, an exec or a dlclose, whether or not a shot has seen that. */
void let_go_of_unused_files(ImageCache *cache, const DebugOptions *options);
/* When sampling is over. */
void let_go_of_all_files(ImageCache *cache, const DebugOptions *options);
