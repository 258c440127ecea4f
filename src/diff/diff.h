/* Compares two runs. Rows are matched by name, since lines and addresses move between builds. */
#pragma once

#include "analysis/keyed.h"
#include "analysis/view.h"

enum { BEFORE, AFTER, SIDES };

/* Two runs cannot show how much runs vary, so this much of a row's time is never called a change.
 */
#define RUN_TO_RUN_NOISE 0.05

typedef struct {
	uint64_t samples;
	double fraction;
	double seconds; /* summed over threads; the mean of the runs, where several were merged */
	const Frame *frame; /* from the commonest stack; NULL without samples */
	uint64_t frame_samples;
} DiffSide;

typedef struct DiffRow {
	const char *name; /* of the function or the module */
	const char *callee; /* by site; NULL for time in the function itself */
	DiffSide sides[SIDES];
	/* In seconds where those compare, otherwise as a fraction. */
	double change, noise;
	bool significant;
	bool notable; /* the text shows it */
	uint64_t own_samples; /* of both runs, where it is the user's code or the nearest to that */
	double depth; /* the mean distance from the root */
	/* Only while the table is being made: */
	GHashTable *callees; /* the set of the user's rows that come next in some stack */
	const struct DiffRow *stand_in_above;
	const Stack *last_counted;
} DiffRow;

/* What a frame is matched by. The strings are interned across both runs. */
typedef struct {
	const char *function, *module;
	const char *scope; /* the file's name, where the function's alone is ambiguous */
} FrameName;

typedef struct {
	const Profile *profile;
	Selection *selection;
	double draws; /* the independent shots that the ranked ones are worth */
	FrameName *names; /* by frame id */
	double wall_seconds, cpu_seconds; /* the mean of the runs; negative when unknown */
	double ranked_seconds, ranked_seconds_variance;
} DiffRun;

typedef struct {
	DiffRun runs[SIDES];
	bool seconds_compare;
	/* Of DiffRow, the largest change first: by site, by function and by module. */
	KeyedRows *tables[RANK_KEY_COUNT];
	Warnings *warnings;
	GStringChunk *names;
} Diff;

/* The profiles must outlive the result. Fails if the view leaves a run with no samples. */
Diff *diff_runs(const Profile *before, const Profile *after, const View *view, GError **error);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* A box of a flame graph of both runs: the samples whose stacks begin with one path of calls. */
typedef struct {
	DiffRow row; /* it has no name if it is the root, or stands for several thin boxes */
	uint32_t parent; /* the index of an earlier box */
	uint32_t thin_boxes;
} DiffBox;

/* Of DiffBox, the root first. */
GArray *diff_boxes(const Diff *diff);

/* Where the row was last seen. */
static inline const Frame *diff_row_frame(const DiffRow *row)
{
	return row->sides[AFTER].frame ? row->sides[AFTER].frame : row->sides[BEFORE].frame;
}
