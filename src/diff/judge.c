/* Tells a change from noise, and finds the row that shows it best. */
#include <math.h>

#include "diff/rows.h"

/* The chance that two runs of equal speed show even one significant row in a table. */
#define FALSE_ALARM_CHANCE 0.01
#define SAME_SAMPLES 0.02
#define SMALL_SHARE 0.05

/* How many standard deviations a row must pass, when so many rows each have a try (Bonferroni). */
double diff_deviations_needed(guint rows)
{
	double low = 0, high = 10;
	while (high - low > 1e-3) {
		double middle = (low + high) / 2;
		if (erfc(middle / G_SQRT2) * rows > FALSE_ALARM_CHANCE)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/* As in the intervals of a report, n counts shots, not samples. Two made-up shots on either side
 * (Agresti and Coull) keep a share of 0 or 1 from looking certain. */
static double fraction_variance(const DiffSide *side, const DiffRun *run)
{
	double shots = run->draws + 4;
	double fraction = (side->fraction * run->draws + 2) / shots;
	return fraction * (1 - fraction) / shots;
}

static double seconds_variance(const DiffSide *side, const DiffRun *run)
{
	return fraction_variance(side, run) * pow(run->ranked_seconds, 2) +
	       run->ranked_seconds_variance * pow(side->fraction, 2);
}

void diff_measure_row(const Diff *diff, DiffRow *row, double deviations)
{
	double size[SIDES], variance = 0;
	for (int i = 0; i < SIDES; i++) {
		const DiffSide *side = &row->sides[i];
		size[i] = diff->seconds_compare ? side->seconds : side->fraction;
		variance += diff->seconds_compare ? seconds_variance(side, &diff->runs[i])
						  : fraction_variance(side, &diff->runs[i]);
	}
	row->change = size[AFTER] - size[BEFORE];
	row->noise = hypot(deviations * sqrt(variance),
			   RUN_TO_RUN_NOISE * MAX(size[BEFORE], size[AFTER]));
	row->notable = true;
	row->significant = fabs(row->change) > row->noise;
}

static int by_size_of_change(const void *a, const void *b)
{
	const DiffRow *first = *(DiffRow *const *)a, *second = *(DiffRow *const *)b;
	int order = COMPARE(fabs(second->change), fabs(first->change));
	return order ? order : COMPARE(second->depth, first->depth);
}

static bool has_same_samples(const DiffRow *row, const DiffRow *other)
{
	for (int i = 0; i < SIDES; i++)
		if (fabs(row->sides[i].fraction - other->sides[i].fraction) >
		    SAME_SAMPLES * row->sides[i].fraction)
			return false;
	return true;
}

/* Of two rows that show the same change, the one with fewer samples says better where it is: not
 * `main` above it, nor a helper below it that others call too. The order is strict, so the rows of
 * a recursion cannot all stand in for each other. */
static bool is_narrower(const DiffRow *row, const DiffRow *other)
{
	int order = COMPARE(diff_row_samples(row), diff_row_samples(other));
	return order ? order < 0 : row->depth > other->depth;
}

/* An interpreter's frames are the best that a stack has only before the script starts. */
static bool is_own(const DiffRow *row)
{
	return 2 * row->own_samples > diff_row_samples(row);
}

static bool stands_in_for(const DiffRow *row, const DiffRow *other)
{
	if (!is_own(row) || !is_narrower(row, other))
		return false;
	if (!other->significant)
		return has_same_samples(other, row);
	return row->significant &&
	       fabs(other->change - row->change) <= hypot(other->noise, row->noise);
}

static void compare_with_callee(void *callee_row, void *unused, void *caller_row)
{
	DiffRow *callee = callee_row, *caller = caller_row;
	if (stands_in_for(callee, caller))
		caller->notable = false;
	const DiffRow *above = caller->stand_in_above ? caller->stand_in_above : caller;
	if (stands_in_for(above, callee)) {
		callee->notable = false;
		callee->stand_in_above = above;
	}
}

static int root_first(const void *a, const void *b)
{
	return COMPARE((*(DiffRow *const *)a)->depth, (*(DiffRow *const *)b)->depth);
}

static void choose_rows(GPtrArray *rows)
{
	g_ptr_array_sort(rows, root_first);
	for_each (DiffRow, row, rows) {
		double share = MAX(row->sides[BEFORE].fraction, row->sides[AFTER].fraction);
		if (!is_own(row) || (share < SMALL_SHARE && !row->significant))
			row->notable = false;
		if (row->callees)
			g_hash_table_foreach(row->callees, compare_with_callee, row);
		g_clear_pointer(&row->callees, g_hash_table_unref);
	}
}

void diff_judge_rows(const Diff *diff, GPtrArray *rows)
{
	double deviations = diff_deviations_needed(rows->len);
	for_each (DiffRow, row, rows)
		diff_measure_row(diff, row, deviations);
	choose_rows(rows);
	g_ptr_array_sort(rows, by_size_of_change);
}
