/* Counts the samples that contain each call site, line, function, module, thread or process. */
#pragma once

#include "analysis/view.h"

/* The 95% Wilson interval of a fraction that was seen in so many shots. */
typedef struct {
	double low, high;
} Interval;

Interval wilson_interval(double fraction, uint32_t shots);

typedef struct {
	const Frame *frame; /* one of those in the row; NULL by thread and by process */
	const Frame *callee; /* by site; NULL for time on the line itself */
	const ProfileThread *thread; /* one of those in the row, by thread and by process */
	uint64_t samples; /* each counted once, however deep the recursion */
	uint64_t self_samples;
	double fraction, self_fraction;
	Interval interval;
} RankedRow;

typedef struct {
	RankKey key;
	GPtrArray *rows; /* of RankedRow, most samples first */
} Ranking;

Ranking *rank(const Selection *selection, RankKey key);
void ranking_free(Ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranking, ranking_free)
