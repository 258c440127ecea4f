/* How one interpreter's file fared over all the processes that ran it, for the report. */
#pragma once

#include "runtime/interpreter.h"

typedef struct {
	uint64_t read, failed;
} Tally;

typedef struct {
	const Reader *language;
	char *version;
	OpenResult refusal; /* OPEN_DONE unless it ran and could not be opened */
	Tally still, moving; /* of the samples that were in a script, or may have been */
	uint64_t not_started;
	Profile *files; /* only its modules: the interpreter, and programs that just start it */
} Sighting;

/* Finds or adds the one for this file, in an array that sighting_free empties. */
Sighting *sighting_of(GPtrArray *sightings, const Reader *language, const Image *image);
void sighting_free(void *data);
void sighting_add_file(Sighting *sighting, const Image *image);

/* Marks its files as interpreters if it gave frames, and warns of the frames that it did not. */
void sighting_describe(const Sighting *sighting, Profile *profile);
