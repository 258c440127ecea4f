/* Carries out pauses, and fills a thread's pending rows with what they show. */
#pragma once

#include "mend/mend.h"
#include "record/walk.h"

typedef enum {
	PAUSE_ORDINARY,
	PAUSE_ON_TRIAL,
	PAUSE_FROM_AFAR,
	PAUSE_WHILE_BLOCKED,
	PAUSE_IN_FAULT,
	PAUSE_TO_LISTEN, /* see hazards.h */
} PauseKind;

typedef struct {
	bool is_seized, is_interrupted;
	PauseKind kind;
	int polls; /* that found it still running */
	Pause pause;
	int64_t last_pending_ns, stopped_ns;
	Schedstat before; /* the pause */
	uint64_t stops; /* so far */
	Schedstat when_left; /* where a pause left it, blocked or at no fair spot */

	/* From a stop until it has been let go */
	Mend *mend;
	Syscall call;
	RawStack *stack; /* in that call, or NULL */
} Pausing;

/* Of a run */
typedef struct {
	GPtrArray *open; /* of Mend: those that the step's thread has in hand */
	uint64_t done, failed;
} Mends;

void mends_init(Mends *mends);
void mends_clear(Mends *mends);
void mends_reset(Mends *mends);
void pausing_clear(WatchedThread *thread);

/* Whether it is seized or being mended. */
bool thread_is_held(const WatchedThread *thread);
/* Takes in the outcome of its mend, if that is over. */
void collect_mend(WatchedThread *thread);
/* As of the last collect_mend. */
bool thread_is_being_mended(const WatchedThread *thread);

/* Asks the thread to stop. The caller has made sure that it may. */
bool begin_pause(WatchedThread *thread, PauseKind kind);
/* Whether it has stopped. Its pause is over if it has died. */
bool has_stopped(WatchedThread *thread);
/* For a thread that has stopped: copies its stack. False if it has none that we can read. */
bool copy_paused(Walk *walk, Syscall *call, GByteArray *buffer);
void end_pause(WatchedThread *thread);

void advance_mends(Sampler *sampler);
/* Does all that is left for each thread that has stopped. Returns whether others have yet to. */
bool collect_pauses(Sampler *sampler);
/* Whether the step's thread has seized anything, or has nothing but mends left. */
bool sampler_is_tracing(const Sampler *sampler);
bool sampler_is_only_mending(const Sampler *sampler);
/* At the end of a step: all that its thread must yet see through, of Mend. */
GPtrArray *take_open_mends(Sampler *sampler);
