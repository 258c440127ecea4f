/* One run of sampling, from attaching or launching to a profile. */
#pragma once

#include "options/options.h"
#include "profile/profile.h"

typedef struct Recorder Recorder;

/* Attaches, launches or reads a core. The options must outlive the recorder. */
Recorder *recorder_start(const RecordOptions *options, GError **error);
/* A launched program that still runs is left running. */
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* Samples for about this long, and returns whether there is more to do. Between steps nothing is
 * traced but for a mend, so that is the time to draw, to read keys or to be suspended. */
bool recorder_step(Recorder *recorder, int64_t duration_ns);
/* Whether a call that a pause cut short is still being finished, which takes as long as its peer
 * does. To free the recorder before then leaves the call short. */
bool recorder_is_mending(Recorder *recorder);
/* Ends the sampling soon. Safe in a signal handler and from another thread. */
void recorder_stop(Recorder *recorder);
/* Forgets the shots so far. */
void recorder_reset(Recorder *recorder);

typedef struct {
	uint32_t shots,
		wanted_shots; /* wanted_shots is 0 where time or the program's exit decides */
	double seconds;
	/* As the profile will have them */
	pid_t pid;
	double start_time;
} Progress;

Progress recorder_progress(const Recorder *recorder);
/* Those that are watched now, for a message. */
char *recorder_list_processes(const Recorder *recorder);
/* The launched program, or NULL. */
Launch *recorder_launch(Recorder *recorder);

/* What has been recorded so far, named. NULL if the run failed. */
Profile *recorder_profile(Recorder *recorder, GError **error);
