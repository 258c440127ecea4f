/* When to shoot. The times are fixed in advance, so they cannot depend on what the target does. */
#pragma once

#include "options/options.h"

typedef struct {
	GRand *random;
	double rate_hz;
	int64_t next_ns;
	int64_t end_ns; /* INT64_MAX without a limit */
	uint32_t wanted_shots; /* how many to report */
	bool thins; /* a run of unknown length goes on past wanted_shots, ever more slowly */
	uint32_t left_to_spread; /* of a number of shots that must fit before end_ns; else 0 */
	bool waits_for_windows; /* it ends a while after the last one that was kept */
	int64_t skipped_ns;
} Schedule;

void schedule_init(Schedule *schedule, const RecordOptions *options, int64_t seed,
		   int64_t start_ns);
void schedule_clear(Schedule *schedule);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Schedule, schedule_clear)

/* After a shot. Late shots are made up for, but not the ones of a long hold-up. */
void schedule_advance(Schedule *schedule, int64_t current_ns);
/* A sample has turned out to lie in a window that is kept. */
void schedule_note_window(Schedule *schedule, int64_t current_ns);
/* The shots so far must be halved too, or they would weigh more than those to come. */
void schedule_halve(Schedule *schedule);
