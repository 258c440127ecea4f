/* The inside of a Recorder, for the files that run it and turn it into a profile. */
#pragma once

#include <stdatomic.h>

#include "record/pace.h"
#include "record/recorder.h"
#include "record/sampler.h"
#include "record/schedule.h"
#include "record/watching.h"

struct Recorder {
	const RecordOptions *options;
	Sampler *sampler;
	Schedule schedule;
	WindowWatch *windows;
	Watching watching;
	Launch *launch;
	Core *core;
	int exit_watch; /* a pidfd of the launched program, or -1 */
	ProcessRecord *first_process;
	int64_t seed;
	int64_t left_out_cpu_ns; /* at the start */
	gint64 started_unix_us;
	int64_t start_ns, end_ns; /* of the sampling; end_ns is 0 until then */
	atomic_bool must_stop;
	GError *failure;

	int64_t step_end_ns;
	bool step_is_done;
	int64_t judged_ns;
	guint rows_after_compaction;

	Pace pace;
	int retries; /* of a single shot */
	bool is_delayed, was_reset;

	/* See hand_over.h. */
	char *recording_id; /* NULL for a run in one piece */
	uint32_t part;
	bool is_copy;
};

static inline bool leaves_children_out(const Recorder *recorder)
{
	return !recorder->launch && !recorder->core && !recorder->sampler->follows_children;
}

/* Samples until step_end_ns or the end of the run. */
void run_step_in_thread(Recorder *recorder);
/* Closes everything that is still open. */
void finish_run(Recorder *recorder);
/* Fills in the summary, and adds the warnings about the run. */
void summarize_run(Recorder *recorder, Profile *profile);
