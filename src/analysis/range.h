/* Where a share truly lies, given chance and what was not seen. */
#pragma once

#include "analysis/view.h"

typedef struct {
	double low, high;
} Interval;

/* The 95% Wilson interval of a fraction that was seen in so many independent draws. */
Interval wilson_interval(double fraction, double draws);

/* How many independent draws the ranked samples are worth. */
double count_draws(const Selection *selection);
/* The share of the run in which no shot could be taken. */
double unseen_share_of_run(const Summary *summary);
/* How many running threads the average shot failed to see. */
double unseen_running_threads(const Summary *summary);

/* The 95% range of so many ranked samples. If they were chosen by their code, those that have no
 * stack could be among them too. */
Interval range_of(const Selection *selection, uint64_t samples, bool is_of_code);
