/* The steps that make a table of a diff. */
#pragma once

#include "diff/diff.h"

/* Once, before the tables. */
void diff_name_frames(Diff *diff);
/* Counts both runs' samples. */
KeyedRows *diff_count_rows(const Diff *diff, RankKey key);
/* Sets each row's change and noise, leaves notable only the rows that tell something of their own,
 * and sorts by the size of the change. */
void diff_judge_rows(const Diff *diff, GPtrArray *rows);
/* The first of those steps, for one of so many rows that are all looked at. */
void diff_measure_row(const Diff *diff, DiffRow *row, double deviations);
double diff_deviations_needed(guint rows);

static inline uint64_t diff_row_samples(const DiffRow *row)
{
	return row->sides[BEFORE].samples + row->sides[AFTER].samples;
}
