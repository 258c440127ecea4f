/* The samples that go through a function, by the value of one of its arguments. */
#pragma once

#include "analysis/keyed.h"
#include "analysis/range.h"

typedef struct {
	const char *text;
	ValueState state; /* VALUE_CURRENT for any value */
	bool is_string;
	uint64_t samples, entry_samples; /* the second are among the first */
	Interval range; /* which allows for the samples whose value is unknown */
	uint32_t id; /* its index in the ranking */
} ValueRow;

typedef struct {
	const Split *split;
	KeyedRows *values; /* of ValueRow, commonest first */
	const ValueRow **of_row; /* for each row of samples; NULL where it is not counted */
	uint64_t samples, unknown_samples, entry_samples;
	const Frame *frame; /* any that it matches, or NULL */
	bool was_recorded;
} SplitRanking;

typedef struct {
	WantedValues wanted;
	GPtrArray *all; /* of SplitRanking */
} SplitRankings;

/* For the view's splits, or else for those that the run was recorded with. */
SplitRankings *rank_splits(const Selection *selection, const View *view);
void split_rankings_free(SplitRankings *rankings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SplitRankings, split_rankings_free)
