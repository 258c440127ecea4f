/* Which samples a report ranks, and how. */
#pragma once

#include "analysis/stretch.h"
#include "base/option.h"
#include "profile/split.h"

typedef enum {
	RANK_BY_SITE,
	RANK_BY_LINE,
	RANK_BY_FUNCTION,
	RANK_BY_MODULE,
	RANK_BY_THREAD,
	RANK_BY_PROCESS,
	RANK_KEY_COUNT,
} RankKey;

extern const char *const rank_key_names[RANK_KEY_COUNT];

/* All zeros is the default view. */
typedef struct {
	RankKey by;
	bool idle, cpu, tasks, stalls, stacks, all, unmasked;
	char *thread_glob, *focus_glob;
	Stretch stretch;
	WantedValues values;
	int64_t slower_than_ns; /* the shortest stall; 0 for the usual */
	const ProfileThread *left_out; /* no option sets this */
} View;

extern const Option view_option_table[];
/* Also for commands that have only some of those. */
#define UNMASKED_OPTION                                                                            \
	{                                                                                          \
		"unmasked", 0, NULL, "keep secrets, and the literals in values, as they are",      \
			set_true, offsetof(View, unmasked)                                         \
	}

/* Sets an option by its long name, without dashes. A flag's value is NULL. */
bool view_set(View *view, const char *name, const char *value, GError **error);
void view_clear(View *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

/* The view's stretch of the run, and its tasks if those are asked for. It is borrowed. */
const Profile *as_viewed(const Profile *profile, const View *view);

/* The samples that a view ranks. */
typedef struct {
	const Profile *profile; /* as it is viewed */
	bool *is_ranked; /* for each row of profile->samples */
	uint64_t *stack_samples; /* for each stack, its ranked samples */
	bool *is_left_idle; /* for each row: it would be ranked, were it not idle */
	uint64_t samples, stackless_samples, waiting_samples;
	uint32_t shots; /* those that hold a ranked sample */
	double draws; /* the n of every interval */
	bool includes_idle; /* asked for, or because all were idle */
} Selection;

Selection *select_samples(const Profile *profile, const View *view);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

static inline bool is_ranked(const Selection *selection, const Sample *sample)
{
	return selection->is_ranked[row_index(selection->profile, sample)];
}

static inline bool is_left_idle(const Selection *selection, const Sample *sample)
{
	return selection->is_left_idle[row_index(selection->profile, sample)];
}

/* The share of the ranked samples that so many are; 0 if there are none. */
static inline double share_of(const Selection *selection, uint64_t samples)
{
	return selection->samples ? (double)samples / (double)selection->samples : 0;
}

/* A function matches by its short or its full name. Only * and ? are special in a glob, so
 * operator[] needs no quoting. */
bool function_matches(const char *glob, const Frame *frame);
