/* The stretch of a run that --from and --to pick. */
#pragma once

#include "profile/profile.h"

/* All zeros is none. */
typedef struct {
	enum { MARK_NONE, MARK_ELAPSED, MARK_TIME_OF_DAY, MARK_DATE } kind;
	double seconds; /* from the start, or for a date from 1970 */
	char time_of_day[32]; /* as ISO 8601 has it after the T */
} TimeMark;

typedef struct {
	TimeMark from, to;
} Stretch;

/* An OptionSetter. */
bool set_time_mark(void *mark, const char *name, const char *value, GError **error);
bool stretch_check(const Stretch *stretch, GError **error);

static inline bool is_given(const Stretch *stretch)
{
	return stretch->from.kind || stretch->to.kind;
}

bool stretch_needs_clock(const Stretch *stretch);
/* Gives each time of day a date: that of a run which began at this time. */
Stretch stretch_on_date(Stretch stretch, double start_time);
/* In a run, which is empty if it has none of it. `earlier_seconds` are those of the parts before
 * it. */
Period stretch_in(const Stretch *stretch, const Summary *run, double earlier_seconds);
