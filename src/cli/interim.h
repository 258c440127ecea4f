/* Writes outputs while sampling goes on: the parts of --every, what SIGUSR1 asks for, and the JSON
 * from time to time, so that a SIGKILL loses only the tail. */
#pragma once

#include "cli/outputs.h"
#include "record/recorder.h"

typedef struct {
	int64_t every_ns; /* 0 for a run in one piece */
	int64_t keep; /* 0 for all */
} PartOptions;

OptionGroup part_options(PartOptions *parts);
bool part_options_check(const PartOptions *parts, const RecordOptions *options,
			const Outputs *outputs, GError **error);

typedef struct {
	Recorder *recorder;
	const Outputs *outputs;
	const View *view;
	FILE *text_stream; /* for SIGUSR1; NULL to write only the files */
	PartOptions parts;

	int64_t end_ns, part_due_ns, update_due_ns;
	pid_t writer; /* 0 unless one is at work */
	int64_t writer_began_ns;
	GPtrArray *unfinished_part; /* the paths that it is writing, if they are a whole part's */
	GPtrArray *kept_parts; /* for each of those outputs, a GQueue of paths, oldest first */
	bool was_asked, has_failed;
} Interim;

/* Once the first five members are set. */
void interim_begin(Interim *interim, const RecordOptions *options);
void interim_clear(Interim *interim);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Interim, interim_clear)

/* Between steps. Returns how long the next one may be. */
int64_t interim_attend(Interim *interim);
/* Before the outputs are written for the last time, and after. */
void interim_await_writer(Interim *interim);
void interim_note_last_part(Interim *interim);
