#include "runtime/sighting.h"

#include <inttypes.h>

enum {
	/* A few stacks are always caught in the middle of a change, or of starting. */
	TOLERATED_PERCENT = 5,
	TOLERATED_FAILURES = 4,
	TOLERATED_NOT_STARTED = 8,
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

static void warn_of_failures(const Sighting *sighting, const char *name, Profile *profile)
{
	const char *title = sighting->language->title;
	Tally still = sighting->still, moving = sighting->moving;
	if (still.failed > TOLERATED_FAILURES &&
	    100 * still.failed > TOLERATED_PERCENT * (still.read + still.failed))
		profile_warn(profile, "script_frames_missing",
			     "%" PRIu64 " of %" PRIu64 " stacks that were read from %s failed its "
			     "sanity checks, and have native frames only.",
			     still.failed, still.read + still.failed, name);
	if (moving.failed)
		profile_warn(
			profile, "script_frames_unvalidated",
			"%.0f%% of the samples of running %s threads (%" PRIu64 " of %" PRIu64
			") have native frames only: the script had moved on before it could be "
			"read. Short calls suffer most. Leave out --no-pause to see them all.",
			100.0 * (double)moving.failed / (double)(moving.read + moving.failed),
			title, moving.failed, moving.read + moving.failed);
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
	else
		warn_of_failures(sighting, name, profile);

	if (sighting->still.read || sighting->moving.read)
		for_each (Module, file, sighting->files->modules)
			profile_add_module(profile, file->name, file->path, file->build_id)
				->is_interpreter = true;
}
