/* The sections of the text report. Each begins with a blank line, and may write nothing. */
#pragma once

#include "analysis/chains.h"
#include "analysis/locks.h"
#include "analysis/range.h"
#include "print/page.h"

typedef struct {
	const Profile *profile;
	const View *view;
	const Selection *selection;
	const Tier *tiers;
	const Place *places; /* for each stack */
	/* NULL unless the view shows the outline */
	const Outline *outline;
	const Chains *chains;
} Subject;

/* sites.c; source lines take no more than what the rows leave of `lines_left`. */
void print_outline(Page *page, const Subject *subject, int lines_left);
void print_callers_and_callees(Page *page, const Subject *subject);

/* tables.c */
void print_ranking(Page *page, const Subject *subject);
void print_commands(Page *page, const Subject *subject);
void print_share_titles(Page *page, const Subject *subject);
void print_share(Page *page, const Subject *subject, uint64_t samples, bool is_of_code);
void print_share_within(Page *page, const Subject *subject, uint64_t samples, Interval range);

/* cycles.c; they end with their blank line instead, as they come first. */
void print_wait_cycles(Page *page, const Subject *subject);

/* waits.c; a lock whose holder the outline's chains show is left out. */
void print_lock_holders(Page *page, const Subject *subject);
void print_slowest_windows(Page *page, const Subject *subject);

/* stalls.c */
void print_stalls(Page *page, const Subject *subject);

/* idle.c */
void print_idle(Page *page, const Subject *subject);
void print_few_samples(Page *page, const Subject *subject);

/* crashes.c */
void print_crashes(Page *page, const Subject *subject);

static inline bool is_shown_as_crash(const Subject *subject, const Sample *sample)
{
	return sample->thread->signal && subject->profile->summary.shots == 1 &&
	       (is_ranked(subject->selection, sample) || is_left_idle(subject->selection, sample));
}

/* stacks.c */
/* For samples whose stacks read alike. */
void print_stack_of(Page *page, const Subject *subject, const GPtrArray *samples);
/* For each depth of its stack, the number that its frame is listed with. */
#define NOT_LISTED G_MAXUINT
guint *number_listed_frames(const Subject *subject, const Sample *sample);
void print_stacks(Page *page, const Subject *subject, uint32_t most);
