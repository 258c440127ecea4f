#include "runtime/frame_pool.h"

#include <string.h>

enum {
	MAX_POOLED_FRAMES = 100000,
	MAX_POOLED_BYTES = 32 << 20,
	/* Perl numbers each eval. Those that a program makes once are worth telling apart. */
	MAX_NUMBERED_EVALS = 100,
};

struct FramePool {
	GHashTable *frames; /* a set, compared by their text */
	GStringChunk *texts;
	GHashTable *evals; /* a set of file names */
	size_t script_frames, script_bytes;
	bool overflowed;
};

static guint frame_hash(const void *data)
{
	const Frame *frame = data;
	return (g_str_hash(frame->function) * 31 + g_str_hash(frame->file ?: "")) * 31 +
	       frame->line;
}

static gboolean frame_equal(const void *left, const void *right)
{
	const Frame *a = left, *b = right;
	return a->language == b->language && a->line == b->line && a->inlined == b->inlined &&
	       g_str_equal(a->function, b->function) && g_str_equal(a->full_name, b->full_name) &&
	       g_strcmp0(a->file, b->file) == 0;
}

FramePool *frame_pool_new(void)
{
	FramePool *pool = g_new(FramePool, 1);
	*pool = (FramePool){ g_hash_table_new_full(frame_hash, frame_equal, g_free, NULL),
			     g_string_chunk_new(1 << 14),
			     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	return pool;
}

void frame_pool_free(FramePool *pool)
{
	g_hash_table_unref(pool->frames);
	g_string_chunk_free(pool->texts);
	g_hash_table_unref(pool->evals);
	g_free(pool);
}

static const char *intern(FramePool *pool, const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
	return valid ? g_string_chunk_insert_const(pool->texts, valid) : NULL;
}

const Frame *frame_pool_add(FramePool *pool, const Frame *frame)
{
	Frame wanted = { .function = intern(pool, frame->function),
			 .full_name = intern(pool, frame->full_name),
			 .file = intern(pool, frame->file),
			 .line = frame->line,
			 .inlined = frame->inlined,
			 .address = NO_ADDRESS,
			 .offset = NO_ADDRESS,
			 .language = frame->language };
	if (!g_hash_table_contains(pool->frames, &wanted))
		g_hash_table_add(pool->frames, g_memdup2(&wanted, sizeof wanted));
	return g_hash_table_lookup(pool->frames, &wanted);
}

static const char *limit_evals(FramePool *pool, const char *file)
{
	if (!g_str_has_prefix(file, "(eval ") || g_hash_table_contains(pool->evals, file))
		return file;
	if (g_hash_table_size(pool->evals) >= MAX_NUMBERED_EVALS)
		return "(eval)";
	g_hash_table_add(pool->evals, g_strdup(file));
	return file;
}

const Frame *frame_pool_add_script(FramePool *pool, const Frame *frame)
{
	Language language = frame->language;
	const char *file = frame->file ?: "";
	g_autofree char *valid_function = g_utf8_make_valid(frame->function, -1);
	g_autofree char *valid_name = g_utf8_make_valid(frame->full_name ?: frame->function, -1);
	g_autofree char *valid_file =
		g_utf8_make_valid(language == LANGUAGE_PERL ? limit_evals(pool, file) : file, -1);
	Frame wanted = *frame;
	wanted.function = valid_function;
	wanted.full_name = valid_name;
	wanted.file = *file ? valid_file : NULL;
	const Frame *known = g_hash_table_lookup(pool->frames, &wanted);
	if (known)
		return known;
	if (pool->script_frames >= MAX_POOLED_FRAMES || pool->script_bytes >= MAX_POOLED_BYTES) {
		static const char other[] = "[other script code]";
		pool->overflowed = true;
		return frame_pool_add(
			pool,
			&(Frame){ .function = other, .full_name = other, .language = language });
	}
	pool->script_frames++;
	pool->script_bytes += strlen(valid_name) + strlen(valid_file);
	return frame_pool_add(pool, &wanted);
}

static gboolean is_of_function(void *key, void *unused, void *name)
{
	const char *function = ((const Frame *)key)->function;
	if (!g_str_has_suffix(function, name))
		return false;
	size_t qualifier = strlen(function) - strlen(name);
	return !qualifier || strchr(".:#", function[qualifier - 1]);
}

bool frame_pool_has_function(const FramePool *pool, const char *name)
{
	return g_hash_table_find(pool->frames, is_of_function, (void *)name);
}

void frame_pool_warn(const FramePool *pool, Warnings *warnings)
{
	if (pool->overflowed)
		warnings_add(
			warnings, WARNING_TOO_MANY_SCRIPT_FRAMES,
			"The scripts ran more distinct lines than are kept (%zu), so later ones "
			"are shown as [other script code]. Sample for a shorter time.",
			pool->script_frames);
}
