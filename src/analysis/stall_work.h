/* What a thread mostly did in each of its stalls. */
#pragma once

#include "analysis/places.h"
#include "analysis/stalls.h"
#include "analysis/view.h"

typedef struct {
	const Stall *stall;
	double longest_seconds; /* of its thread's */
	Place commonest;
	const Sample *row; /* one that is there */
} StallWork;

/* Of StallWork, for each stall that has a sample in the view; by thread, the worst first. */
GArray *find_stall_work(const Stalls *stalls, const Selection *selection,
			const Place *stack_places);
