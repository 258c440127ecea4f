#include "runtime/interpreter_stats.h"

#include <inttypes.h>

enum {
	/* A few stacks are always caught in the middle of a change, or of starting. */
	TOLERATED_PERCENT = 5,
	TOLERATED_FAILURES = 4,
	TOLERATED_NOT_STARTED = 50,
};

void interpreter_stats_add_file(InterpreterStats *stats, const Image *image)
{
	profile_add_module(stats->files, image_name(image), image_path(image),
			   image_build_id(image));
}

InterpreterStats *interpreter_stats_of(GPtrArray *all_stats, Language language,
				       const char *known_versions, const Image *image)
{
	g_autofree char *path = g_utf8_make_valid(image_path(image), -1);
	for_each (InterpreterStats, known, all_stats) {
		const Module *file = known->files->modules->pdata[0];
		if (known->language == language && g_str_equal(file->path, path) &&
		    g_strcmp0(file->build_id, image_build_id(image)) == 0)
			return known;
	}
	InterpreterStats *stats = g_new(InterpreterStats, 1);
	*stats = (InterpreterStats){ language, known_versions, g_strdup(""),
				     .files = profile_new() };
	interpreter_stats_add_file(stats, image);
	g_ptr_array_add(all_stats, stats);
	return stats;
}

void interpreter_stats_free(void *data)
{
	InterpreterStats *stats = data;
	g_free(stats->version);
	profile_free(stats->files);
	g_free(stats);
}

static bool is_unreadable(const InterpreterStats *stats)
{
	return !stats->still.read && !stats->moving.read &&
	       (stats->refusal == OPEN_FAILED || stats->still.failed ||
		stats->not_started > TOLERATED_NOT_STARTED);
}

static bool has_many_failures(ReadCounts tally)
{
	return tally.failed > TOLERATED_FAILURES &&
	       100 * tally.failed > TOLERATED_PERCENT * (tally.read + tally.failed);
}

static Module *module_in(Profile *profile, const Module *file)
{
	return profile_add_module(profile, file->name, file->path, file->build_id);
}

/* One read can stand for many shots, or for none once they are thinned, so the share that the user
 * is told is that of the profile's own samples. */
static void warn_of_unvalidated(const InterpreterStats *stats, Profile *profile)
{
	const Module *interpreter = module_in(profile, stats->files->modules->pdata[0]);
	g_autofree uint64_t *running = g_new0(uint64_t, profile->stacks->len);
	for (guint i = 0; i < profile->samples->len; i++) {
		const Sample *sample = profile_sample(profile, i);
		running[sample->stack->id] += sample->state == STATE_RUNNING ? sample->count : 0;
	}
	uint64_t all = 0, missing = 0;
	for_each (Stack, stack, profile->stacks) {
		bool is_in_interpreter = false, has_script = false;
		for (uint32_t i = 0; i < stack->depth; i++) {
			is_in_interpreter |= stack->frames[i]->module == interpreter;
			has_script |= stack->frames[i]->language == stats->language;
		}
		all += is_in_interpreter || has_script ? running[stack->id] : 0;
		missing += is_in_interpreter && !has_script ? running[stack->id] : 0;
	}
	if (missing)
		warnings_add(
			profile->warnings, WARNING_SCRIPT_FRAMES_UNVALIDATED,
			"%.0f%% of the samples in which %s was running (%" PRIu64 " of %" PRIu64
			") have native frames only: the script had moved on before it could be "
			"read. Short calls suffer most. Leave out --no-pause to see them all.",
			MAX(1, 100.0 * (double)missing / (double)all),
			language_traits[stats->language].title, missing, all);
}

static void describe_engine(const InterpreterStats *stats, const char *name, Profile *profile)
{
	if (stats->lacks_lines)
		warnings_add(
			profile->warnings, WARNING_UNKNOWN_INTERPRETER,
			"%s is a version that stackshot does not know, so its functions have no lines, and inlined ones count as their callers. It knows %s.",
			name, stats->known_versions);
	if (stats->coarse_lines && 100 * stats->coarse > TOLERATED_PERCENT * stats->still.read)
		warnings_add(profile->warnings, WARNING_JIT_LINES, "%s", stats->coarse_lines);
	if (stats->unseen_waits)
		warnings_add(profile->warnings, WARNING_UNSEEN_WAITS, "%s", stats->unseen_waits);
}

void interpreter_stats_describe(const InterpreterStats *stats, Profile *profile)
{
	const char *title = language_traits[stats->language].title;
	const Module *interpreter = stats->files->modules->pdata[0];
	g_autofree char *name = g_strdup_printf("%s%s%s (%s)", title, *stats->version ? " " : "",
						stats->version, interpreter->path);
	if (stats->is_unported)
		warnings_add(
			profile->warnings, WARNING_UNREADABLE_INTERPRETER,
			"%s is not read on " MACHINE_TITLE
			", so only native frames are shown, and those that its perf map names.",
			name);
	else if (stats->refusal == OPEN_UNKNOWN_VERSION)
		warnings_add(profile->warnings, WARNING_UNKNOWN_INTERPRETER,
			     "%s is a version that stackshot does not know, so only native frames "
			     "are shown. It reads %s %s.",
			     name, title, stats->known_versions);
	else if (is_unreadable(stats))
		warnings_add(profile->warnings, WARNING_UNREADABLE_INTERPRETER,
			     "%s is not laid out as stackshot expects of that version, so only "
			     "native frames are shown. It reads ordinary builds on glibc.",
			     name);
	else if (has_many_failures(stats->still))
		warnings_add(profile->warnings, WARNING_SCRIPT_FRAMES_MISSING,
			     "%" PRIu64 " of %" PRIu64 " stacks that were read from %s failed its "
			     "sanity checks, and have native frames only.",
			     stats->still.failed, stats->still.read + stats->still.failed, name);
	if (stats->moving.failed && !is_unreadable(stats))
		warn_of_unvalidated(stats, profile);
	if (stats->had_stale_line)
		warnings_add(
			profile->warnings, WARNING_JIT_LINES,
			"Time in code that %s's JIT has compiled is shown by method, since the "
			"line that it is on cannot be read. Run without the JIT to see lines.",
			title);

	describe_engine(stats, name, profile);

	if (stats->still.read || stats->moving.read)
		for_each (Module, file, stats->files->modules)
			module_in(profile, file)->is_interpreter = true;
}
