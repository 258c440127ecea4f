/* Puts script frames into the pool, which a script that makes code for hours must not flood. */
#pragma once

#include "profile/location.h"

typedef struct FramePooler FramePooler;

FramePooler *frame_pooler_new(FramePool *pool);
void frame_pooler_free(FramePooler *pooler);

/* `file` is "" for a method written in C. */
const Frame *pool_script_frame(FramePooler *pooler, Language language, const char *function,
			       const char *file, uint32_t line);
/* Warns if the limit was reached. */
void frame_pooler_describe(const FramePooler *pooler, Profile *profile);
