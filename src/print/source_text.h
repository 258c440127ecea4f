/* The source lines that a report may show. A run that was just recorded has them already. A saved
 * run can name any file, so it gets only what docs/privacy.md allows. */
#pragma once

#include "image/source_file.h"
#include "profile/profile.h"

typedef struct SourceCache SourceCache;

SourceCache *source_cache_new(const Profile *profile);
void source_cache_free(SourceCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceCache, source_cache_free)

/* As source_line gives it, or NULL. */
char *frame_source_line(SourceCache *cache, const Frame *frame);

/* The whole of a saved run's `file`, which is interned; or NULL. It is read from `path`: the same,
 * or a path in a `folder` that the user named. */
const SourceFile *saved_source(SourceCache *cache, const char *file, const char *path,
			       const char *folder);
