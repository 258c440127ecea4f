#include "print/source_text.h"

#include <stdlib.h>

#include "image/open_file.h"
#include "image/public_file.h"

typedef struct {
	SourceFile *source; /* NULL if it could not be read */
	bool needs_digest; /* to show that the run's author could read it too */
} FoundFile;

struct SourceCache {
	const Profile *profile;
	GHashTable *files; /* of FoundFile, by folder and path */
	GHashTable *frames; /* of GPtrArray, by their file; NULL until it is needed */
	size_t budget;
};

static void found_file_free(void *file)
{
	source_file_free(((FoundFile *)file)->source);
	g_free(file);
}

SourceCache *source_cache_new(const Profile *profile)
{
	SourceCache *cache = g_new(SourceCache, 1);
	*cache = (SourceCache){
		profile, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, found_file_free),
		.budget = SOURCE_BUDGET_BYTES
	};
	return cache;
}

void source_cache_free(SourceCache *cache)
{
	if (!cache)
		return;
	g_hash_table_unref(cache->files);
	g_clear_pointer(&cache->frames, g_hash_table_unref);
	g_free(cache);
}

static const FoundFile *find_file(SourceCache *cache, const char *path, const char *folder)
{
	g_autofree char *key = g_strconcat(folder ? folder : "", "\n", path, NULL);
	FoundFile *file = g_hash_table_lookup(cache->files, key);
	if (file)
		return file;
	const Origin *origin = &cache->profile->origin;
	g_autofree char *real_folder = folder ? realpath(folder, NULL) : NULL;
	int fd = open_public_file(path, folder ? real_folder : origin->folder);
	file = g_new(FoundFile, 1);
	file->needs_digest = fd < 0 && !origin->has_our_rights;
	file->source = source_file_read(fd < 0 ? open_regular_file(-1, path) : fd, &cache->budget);
	g_hash_table_insert(cache->files, g_steal_pointer(&key), file);
	return file;
}

static bool may_quote(const FoundFile *file, const Frame *frame, bool is_in_named_folder)
{
	if (!file->needs_digest && (is_in_named_folder || !frame->quote.is_restricted))
		return true;
	g_autofree char *digest = source_digest(file->source, frame->line);
	return digest && !g_strcmp0(digest, frame->quote.digest);
}

char *frame_source_line(SourceCache *cache, const Frame *frame)
{
	if (!cache->profile->origin.is_saved || !frame->file)
		return g_strdup(frame->quote.text);
	const FoundFile *file = find_file(cache, frame->file, NULL);
	return may_quote(file, frame, false) ? source_line(file->source, frame->line) : NULL;
}

static GHashTable *frames_by_file(const Profile *profile)
{
	GHashTable *index =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	for_each (Frame, frame, profile->frames) {
		if (!g_hash_table_contains(index, frame->file))
			g_hash_table_insert(index, (void *)frame->file, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(index, frame->file), frame);
	}
	return index;
}

const SourceFile *saved_source(SourceCache *cache, const char *file, const char *path,
			       const char *folder)
{
	if (!cache->frames)
		cache->frames = frames_by_file(cache->profile);
	const FoundFile *found = find_file(cache, path, folder);
	const GPtrArray *frames = g_hash_table_lookup(cache->frames, file);
	if (!frames)
		return found->needs_digest ? NULL : found->source;
	for_each (Frame, frame, frames)
		if (!may_quote(found, frame, folder))
			return NULL;
	return found->source;
}
