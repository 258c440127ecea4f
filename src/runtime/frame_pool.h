/* The frames of scripts and of JIT code, which must outlive the process that they were read from.
 * Equal frames have one address. */
#pragma once

#include "profile/profile.h"

typedef struct FramePool FramePool;

FramePool *frame_pool_new(void);
void frame_pool_free(FramePool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FramePool, frame_pool_free)

/* Keeps its names, file, line and language. The strings may be any bytes. */
const Frame *frame_pool_add(FramePool *pool, const Frame *frame);
/* The same within a limit, as a script can make code for hours. The full name may be NULL, and the
 * file "" too. */
const Frame *frame_pool_add_script(FramePool *pool, const Frame *frame);
/* With or without its class or package. */
bool frame_pool_has_function(const FramePool *pool, const char *name);
/* If that limit was reached. */
void frame_pool_warn(const FramePool *pool, Warnings *warnings);
