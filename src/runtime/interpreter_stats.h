/* How one interpreter's file fared over all the processes that ran it, for the report. */
#pragma once

#include "runtime/interpreter.h"

typedef struct {
	uint64_t read, failed;
} ReadCounts;

typedef struct {
	Language language;
	const char *known_versions;
	char *version;
	OpenResult refusal; /* OPEN_DONE unless it ran and could not be opened */
	ReadCounts still, moving; /* of the samples that were in a script, or may have been */
	uint64_t not_started;
	bool had_stale_line;
	const char *unseen_waits;
	/* Of an Engine */
	bool is_unported, lacks_lines;
	uint64_t coarse;
	const char *coarse_lines;
	Profile *files; /* only its modules: the interpreter, and programs that just start it */
} InterpreterStats;

/* Finds or adds the one for this file, in an array that interpreter_stats_free empties. */
InterpreterStats *interpreter_stats_of(GPtrArray *all_stats, Language language,
				       const char *known_versions, const Image *image);
void interpreter_stats_free(void *data);
void interpreter_stats_add_file(InterpreterStats *stats, const Image *image);

/* Marks its files as interpreters if it gave frames, and warns of the frames that it did not. */
void interpreter_stats_describe(const InterpreterStats *stats, Profile *profile);
