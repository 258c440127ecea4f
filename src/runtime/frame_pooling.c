#include "runtime/frame_pooling.h"

#include <string.h>

enum {
	MAX_POOLED_FRAMES = 100000,
	MAX_POOLED_BYTES = 32 << 20,
	/* Perl numbers each eval. Those that a program makes once are worth telling apart. */
	MAX_NUMBERED_EVALS = 100,
};

struct FramePooler {
	FramePool *pool;
	GHashTable *frames; /* a set of those that we added, compared by their text */
	GHashTable *evals; /* a set of file names */
	size_t bytes;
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
	return a->language == b->language && a->line == b->line &&
	       g_str_equal(a->function, b->function) && g_strcmp0(a->file, b->file) == 0;
}

FramePooler *frame_pooler_new(FramePool *pool)
{
	FramePooler *pooler = g_new(FramePooler, 1);
	*pooler = (FramePooler){ pool, g_hash_table_new(frame_hash, frame_equal),
				 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	return pooler;
}

void frame_pooler_free(FramePooler *pooler)
{
	g_hash_table_unref(pooler->frames);
	g_hash_table_unref(pooler->evals);
	g_free(pooler);
}

static const char *limit_evals(FramePooler *pooler, const char *file)
{
	if (!g_str_has_prefix(file, "(eval ") || g_hash_table_contains(pooler->evals, file))
		return file;
	if (g_hash_table_size(pooler->evals) >= MAX_NUMBERED_EVALS)
		return "(eval)";
	g_hash_table_add(pooler->evals, g_strdup(file));
	return file;
}

const Frame *pool_script_frame(FramePooler *pooler, Language language, const char *function,
			       const char *file, uint32_t line)
{
	g_autofree char *valid_function = g_utf8_make_valid(function, -1);
	g_autofree char *valid_file =
		g_utf8_make_valid(language == LANGUAGE_PERL ? limit_evals(pooler, file) : file, -1);
	Frame wanted = { .function = valid_function,
			 .file = *file ? valid_file : NULL,
			 .line = line,
			 .address = NO_ADDRESS,
			 .offset = NO_ADDRESS,
			 .language = language };
	const Frame *frame = g_hash_table_lookup(pooler->frames, &wanted);
	if (frame)
		return frame;

	if (g_hash_table_size(pooler->frames) >= MAX_POOLED_FRAMES ||
	    pooler->bytes >= MAX_POOLED_BYTES) {
		pooler->overflowed = true;
		wanted.function = "[other script code]";
		wanted.file = NULL;
		wanted.line = 0;
	}
	wanted.full_name = wanted.function;
	frame = profile_add_frame(pooler->pool, &wanted);
	if (g_hash_table_add(pooler->frames, (void *)frame))
		pooler->bytes += strlen(valid_function) + strlen(valid_file);
	return frame;
}

void frame_pooler_describe(const FramePooler *pooler, Profile *profile)
{
	if (pooler->overflowed)
		profile_warn(
			profile, "too_many_script_frames",
			"The scripts ran more distinct lines than are kept (%u), so later ones "
			"are shown as [other script code]. Sample for a shorter time.",
			g_hash_table_size(pooler->frames) - 1);
}
