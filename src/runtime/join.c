#include "runtime/join.h"

const Frame *joiner_pool_frame(const Joiner *joiner, KnownFrame *known, bool has_line)
{
	const Frame **pooled = has_line ? &known->pooled : &known->pooled_without_line;
	if (!*pooled) {
		g_autofree char *path = script_paths_find(joiner->paths, known->file);
		*pooled = frame_pool_add_script(
			joiner->pool,
			&(Frame){ .function = known->function,
				  .file = path ?: known->file,
				  .line = has_line ? known->line : 0,
				  .language = joiner->interpreter->language->language });
	}
	return *pooled;
}

/* Compiled code notes its position only before some calls, so the innermost frame's may be old. */
static bool leaf_line_is_stale(const ScriptFrames *script, const NativeOutline *native,
			       const Location *natives)
{
	size_t loop = 0;
	while (loop < native->count && !native->frames[loop].is_loop)
		loop++;
	return loop < native->count && !natives[loop].image && script->frames[0].known &&
	       script->frames[0].known->line;
}

static bool is_trampoline(const Reader *language, const Location *location)
{
	return language->trampoline_prefix && location->named &&
	       g_str_has_prefix(location->named->function, language->trampoline_prefix);
}

/* Returns whether any frame was shown. */
static bool insert_frames(const Joiner *joiner, const ScriptFrames *frames,
			  const NativeOutline *native, GArray *locations)
{
	g_autofree size_t *places = place_script_frames(frames, native);
	g_autofree Location *natives = g_memdup2(locations->data, native->count * sizeof *natives);
	const Reader *language = joiner->interpreter->language;
	bool is_stale = leaf_line_is_stale(frames, native, natives), has_shown = false;
	joiner->interpreter->loaded.stats->had_stale_line |= is_stale;
	g_array_set_size(locations, 0);
	size_t next = 0;
	for (size_t i = 0; i <= frames->count; i++) {
		for (; next < (i < frames->count ? places[i] : native->count); next++)
			if (!is_trampoline(language, &natives[next]))
				g_array_append_val(locations, natives[next]);
		if (i < frames->count && frames->frames[i].known) {
			Location location = { .named = joiner_pool_frame(joiner,
									 frames->frames[i].known,
									 i > 0 || !is_stale),
					      .values = frames->frames[i].values };
			g_array_append_val(locations, location);
			has_shown = true;
		}
	}
	return has_shown;
}

void joiner_join(const Joiner *joiner, const ScriptFrames *frames, const StackChanges *changes,
		 const GArray *native_frames, StackEnd end, GArray *locations)
{
	LoadedInterpreter *interpreter = joiner->interpreter;
	InterpreterStats *stats = interpreter->loaded.stats;
	ReadCounts *tally = changes ? &stats->moving : &stats->still;
	if (frames->result != WALK_DONE) {
		if (!has_frame_in(native_frames, interpreter->loaded.file.image))
			return;
		if (frames->result == WALK_FAILED || is_running_script(interpreter, native_frames))
			tally->failed++;
		else
			stats->not_started++;
		return;
	}

	g_autofree OutlineFrame *outline_frames =
		outline_native_frames(interpreter, frames, native_frames);
	NativeOutline native = { outline_frames, native_frames->len, end == END_ROOT };
	if (!frames->count) {
		tally->failed += count_native_loops(&native) > 0;
		return;
	}
	/* A thread that waits to be reused still points at a context, now perhaps another's. */
	bool must_show_loop = frames->is_presumed ||
			      (interpreter->language->always_in_loop && native.is_complete);
	if (must_show_loop && !changes && count_script_loops(frames) &&
	    !count_native_loops(&native) && !has_frame_in(native_frames, NULL)) {
		tally->failed++;
		return;
	}
	/* Some of them are then run by another thread. */
	if (frames->is_presumed && native.is_complete &&
	    count_script_loops(frames) > count_native_loops(&native)) {
		tally->failed++;
		return;
	}
	if ((changes && !stacks_fit(interpreter, frames, native_frames, &native, changes)) ||
	    !script_confirm(interpreter->reader, frames))
		tally->failed++;
	else
		tally->read += insert_frames(joiner, frames, &native, locations);
}
