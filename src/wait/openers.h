/* Finds the processes that have something open. The kernel keeps no such index, so every descriptor
 * has to be looked at. That is done in slices between shots, and only for what was asked about. */
#pragma once

#include "process/task.h"

typedef struct {
	pid_t pid;
	int fd;
	bool reads, writes;
} Opener;

typedef struct {
	GArray *all; /* of Opener, as they were when found */
	int64_t asked_ns; /* first, or when it last proved out of date */
	int64_t used_ns;
} OpenerList;

typedef enum {
	REACH_NEAR, /* the processes of the run, and those that were waited for lately */
	REACH_ALL,
	REACH_COUNT,
} Reach;

typedef struct Openers Openers;

Openers *openers_new(void);
void openers_free(Openers *openers);

/* `link` is as /proc/PID/fd gives it. Valid until the next call. */
OpenerList *openers_of(Openers *openers, const char *link);
/* Whether the list has the results of a search that began since then. If not, one is ordered. */
bool openers_are_searched(Openers *openers, const OpenerList *list, Reach reach, int64_t since_ns);
/* Takes it off the list unless it still has that link. */
bool opener_confirm(OpenerList *list, guint index, const char *link);
void openers_note_useful(Openers *openers, pid_t pid);

bool openers_have_orders(const Openers *openers);
/* Returns as soon as a search is complete, with true. `watched` has the run's pids as its keys. */
bool openers_search(Openers *openers, GHashTable *watched, int64_t until_ns);
