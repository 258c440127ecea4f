/* Keeps the edges of windows within the budget, by watching only a part of the time.
 *
 * Time is cut into cycles, and one slot of each is watched, at a place drawn in advance. So which
 * windows are seen depends neither on their length nor on how busy the target is. */
#pragma once

#include "record/sampler.h"
#include "window/windows.h"

typedef enum { WATCH_ADMITTING, WATCH_CLOSING, WATCH_OFF } WatchPhase;

typedef struct {
	WatchPhase phase;
	uint32_t slots_in_cycle; /* 0 while all the time is watched */
	int64_t next_cycle_ns, slot_begin_ns, slot_end_ns;
	int64_t closing_cost_ns; /* of waiting for the open windows to end */
	int64_t unwatched_ns, unwatched_since_ns;
	CostAccount strangers; /* threads that no shot has met */
} Watching;

/* Takes in what the edges have cost, and switches them on or off when that is due. Returns how many
 * times the shots so far must be halved, to weigh the same as those to come. */
int watching_advance(Watching *watching, WindowWatch *windows, Sampler *sampler);
/* When to call that again at the latest. */
int64_t watching_due_ns(const Watching *watching);

void watching_reset_account(Watching *watching);
int64_t watching_unwatched_ns(const Watching *watching, int64_t until_ns);
