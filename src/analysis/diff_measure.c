/* Tells a change from noise. */
#include <math.h>

#include "analysis/diff_rows.h"

/* The chance that two runs of equal speed show even one significant row in a table. */
#define FALSE_ALARM_CHANCE 0.01
#define SAME_SAMPLES 0.02
#define SMALL_SHARE 0.05

/* How many standard deviations a row must pass, when so many rows each have a try (Bonferroni). */
static double deviations_needed(guint rows)
{
	double low = 0, high = 10;
	while (high - low > 1e-3) {
		double middle = (low + high) / 2;
		*(erfc(middle / G_SQRT2) * rows > FALSE_ALARM_CHANCE ? &low : &high) = middle;
	}
	return high;
}

/* As in the intervals of a report, n counts shots, not samples. Two made-up shots on either side
 * (Agresti and Coull) keep a share of 0 or 1 from looking certain. */
static double fraction_variance(const DiffSide *side, const DiffRun *run)
{
	double shots = run->selection->shots + 4.0;
	double fraction = (side->fraction * run->selection->shots + 2) / shots;
	return fraction * (1 - fraction) / shots;
}

static double seconds_variance(const DiffSide *side, const DiffRun *run)
{
	return fraction_variance(side, run) * pow(run->ranked_seconds, 2) +
	       run->ranked_seconds_variance * pow(side->fraction, 2);
}

static void measure(const Diff *diff, DiffRow *row, double deviations)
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
	row->significant = fabs(row->change) > row->noise;
}

static int by_size_of_change(const void *a, const void *b)
{
	const DiffRow *first = *(DiffRow *const *)a, *second = *(DiffRow *const *)b;
	int order = COMPARE(fabs(second->change), fabs(first->change));
	return order ? order : COMPARE(second->depth, first->depth);
}

void diff_measure_rows(const Diff *diff, GPtrArray *rows)
{
	double deviations = deviations_needed(rows->len);
	for_each (DiffRow, row, rows)
		measure(diff, row, deviations);
	g_ptr_array_sort(rows, by_size_of_change);
}

static bool has_same_samples(const DiffRow *row, const DiffRow *callee)
{
	for (int i = 0; i < SIDES; i++)
		if (fabs(row->sides[i].fraction - callee->sides[i].fraction) >
		    SAME_SAMPLES * row->sides[i].fraction)
			return false;
	return true;
}

/* The test of depth keeps the rows of a recursion from all standing in for each other. */
static bool stands_in_for(const DiffRow *callee, const DiffRow *row)
{
	if (callee->depth <= row->depth)
		return false;
	if (!row->significant)
		return has_same_samples(row, callee);
	return callee->significant && fabs(row->change - callee->change) <= row->noise;
}

static gboolean is_stand_in(void *callee, void *unused, void *row)
{
	return stands_in_for(callee, row);
}

void diff_choose_rows(GPtrArray *rows)
{
	for_each (DiffRow, row, rows) {
		bool is_small =
			MAX(row->sides[BEFORE].fraction, row->sides[AFTER].fraction) < SMALL_SHARE;
		if ((is_small && !row->significant) ||
		    (row->callees && g_hash_table_find(row->callees, is_stand_in, row)))
			row->notable = false;
	}
}
