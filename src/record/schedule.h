/* When to shoot. The times are fixed in advance, so they cannot depend on what the target does. */
#pragma once

#include "options/options.h"

typedef struct {
	GRand *random;
	double rate_hz;
	double weight; /* of a shot that is on time */
	int64_t next_ns;
	int64_t end_ns; /* INT64_MAX without a limit */
	uint32_t wanted_shots; /* how many to report */
	bool thins; /* a run of unknown length goes on past wanted_shots, ever more slowly */
	uint32_t left_to_spread; /* of a number of shots that must fit before end_ns; else 0 */
	bool waits_for_windows; /* it ends a while after the last one that was kept */
	int64_t busy_ns; /* of a delay, so much is our own work and no hold-up */
	bool leaves_time_to_work; /* at the start of each gap */
	bool is_in_slots; /* each shot has a slot of time of its own, and a random place in it */
	double rest_of_slot;
	int64_t skipped_ns;
	int64_t delayed_ns; /* what those stand for that a crowded CPU kept from their moments */
} Schedule;

void schedule_init(Schedule *schedule, const RecordOptions *options, int64_t seed,
		   int64_t start_ns);
void schedule_clear(Schedule *schedule);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Schedule, schedule_clear)

/* What shots that are now long overdue would have weighed. */
typedef struct {
	double nearer_last, nearer_this;
} Arrears;

bool schedule_is_behind(const Schedule *schedule, int64_t current_ns);
/* Before a shot. Those that it has come too late for are given up, for this one and the last to
 * stand for. */
Arrears schedule_catch_up(Schedule *schedule, int64_t last_shot_ns, int64_t current_ns);
/* It was the target that made the shot late, so what it saw is in doubt. */
void schedule_note_lost_moment(Schedule *schedule);
/* Before a shot, given when we last came back from a crowded CPU. */
void schedule_note_delay(Schedule *schedule, int64_t left_crowd_ns);
/* After a shot. Nothing stands for those of a long hold-up. */
void schedule_advance(Schedule *schedule, int64_t current_ns);
/* A sample has turned out to lie in a window that is kept. */
void schedule_note_window(Schedule *schedule, int64_t current_ns);
/* Changes the rate, and the weight to match. */
void schedule_scale(Schedule *schedule, double factor);
/* The shots so far must be halved too, or they would weigh more than those to come. */
void schedule_halve(Schedule *schedule);
