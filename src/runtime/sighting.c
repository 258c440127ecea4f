#include "runtime/sighting.h"

#include <inttypes.h>

enum {
	/* A few stacks are always caught in the middle of a change, or of starting. */
	TOLERATED_PERCENT = 5,
	TOLERATED_FAILURES = 4,
	TOLERATED_NOT_STARTED = 50,
};

void sighting_add_file(Sighting *sighting, const Image *image)
{
	profile_add_module(sighting->files, image_name(image), image_path(image),
			   image_build_id(image));
}

Sighting *sighting_of(GPtrArray *sightings, const Reader *language, const Image *image)
{
	g_autofree char *path = g_utf8_make_valid(image_path(image), -1);
	for_each (Sighting, known, sightings) {
		const Module *file = known->files->modules->pdata[0];
		if (known->language == language && g_str_equal(file->path, path) &&
		    g_strcmp0(file->build_id, image_build_id(image)) == 0)
			return known;
	}
	Sighting *sighting = g_new(Sighting, 1);
	*sighting = (Sighting){ language, g_strdup(""), .files = profile_new() };
	sighting_add_file(sighting, image);
	g_ptr_array_add(sightings, sighting);
	return sighting;
}

void sighting_free(void *data)
{
	Sighting *sighting = data;
	g_free(sighting->version);
	profile_free(sighting->files);
	g_free(sighting);
}

static bool is_unreadable(const Sighting *sighting)
{
	return !sighting->still.read && !sighting->moving.read &&
	       (sighting->refusal == OPEN_FAILED || sighting->still.failed ||
		sighting->not_started > TOLERATED_NOT_STARTED);
}

static bool has_many_failures(Tally tally)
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
static void warn_of_unvalidated(const Sighting *sighting, Profile *profile)
{
	const Module *interpreter = module_in(profile, sighting->files->modules->pdata[0]);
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
			has_script |= stack->frames[i]->language == sighting->language->language;
		}
		all += is_in_interpreter || has_script ? running[stack->id] : 0;
		missing += is_in_interpreter && !has_script ? running[stack->id] : 0;
	}
	if (missing)
		profile_warn(
			profile, "script_frames_unvalidated",
			"%.0f%% of the samples in which %s was running (%" PRIu64 " of %" PRIu64
			") have native frames only: the script had moved on before it could be "
			"read. Short calls suffer most. Leave out --no-pause to see them all.",
			MAX(1, 100.0 * (double)missing / (double)all), sighting->language->title,
			missing, all);
}

void sighting_describe(const Sighting *sighting, Profile *profile)
{
	const Reader *language = sighting->language;
	const Module *interpreter = sighting->files->modules->pdata[0];
	g_autofree char *name =
		g_strdup_printf("%s%s%s (%s)", language->title, *sighting->version ? " " : "",
				sighting->version, interpreter->path);
	if (sighting->refusal == OPEN_UNKNOWN_VERSION)
		profile_warn(profile, "unknown_interpreter",
			     "%s is a version that stackshot does not know, so only native frames "
			     "are shown. It reads %s %s.",
			     name, language->title, language->versions);
	else if (is_unreadable(sighting))
		profile_warn(profile, "unreadable_interpreter",
			     "%s is not laid out as stackshot expects of that version, so only "
			     "native frames are shown. It reads ordinary builds on glibc.",
			     name);
	else if (has_many_failures(sighting->still))
		profile_warn(profile, "script_frames_missing",
			     "%" PRIu64 " of %" PRIu64 " stacks that were read from %s failed its "
			     "sanity checks, and have native frames only.",
			     sighting->still.failed, sighting->still.read + sighting->still.failed,
			     name);
	if (sighting->moving.failed && !is_unreadable(sighting))
		warn_of_unvalidated(sighting, profile);

	if (sighting->still.read || sighting->moving.read)
		for_each (Module, file, sighting->files->modules)
			module_in(profile, file)->is_interpreter = true;
}
