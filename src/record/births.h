/* Threads and children that come into being during a run, and may be gone in a moment.
 *
 * One that a shot is the first to find can end before its stack is taken, which would lose the same
 * stretch of every short life. So where births are frequent, a scout lists them just ahead of each
 * shot, and sets their ticks for its moment. What the shot still finds new is young, and will last.
 */
#pragma once

#include "record/parts.h"

/* Of a run */
typedef struct {
	int64_t newest_ns; /* when a newborn was last found */
	int64_t worth_scouting_ns; /* likewise, one of a kind that a scout can help with */
	int64_t since_ns; /* those found from then on are newborns */
	int64_t scouted_for_ns; /* when the shot to come is due; 0 until a scout has set out */
	/* On average: how long a scout takes that finds something, and how late its shot begins. */
	int64_t scouting_ns, lateness_ns;
	int found, found_in_vain; /* by recent scouts; the latter did not live to see the shot */
	int haste; /* by how many steps the lead has been shortened */
	int64_t resting_until_ns;
	bool shot_is_late, shot_waited_for_a_death; /* of the newest */
} Births;

/* Of a process */
typedef struct {
	int64_t newest_ns; /* when a thread or a child of it was last found newborn */
	int64_t exec_ns; /* when such a child was last found to run another program */
	int64_t listed_in_shot_ns;
} Offspring;

bool births_are_frequent(const Sampler *sampler);
/* When to scout for the shot that is due then; INT64_MAX if not at all, or not again. */
int64_t births_scout_due_ns(const Sampler *sampler, int64_t shot_due_ns);
void births_scout(Sampler *sampler, int64_t shot_due_ns);
/* After a scout, lists the same once more. */
void births_begin_shot(Sampler *sampler);
/* The shot must not do so again, or short lives would have longer to be found than they last. */
bool offspring_were_listed(const WatchedProcess *process);

/* For the threads of `process` from this index on, which have only just been listed. `parent` is
 * the same process, or the one that forked it. */
void greet_newborns(WatchedProcess *parent, WatchedProcess *process, guint first);
/* No shot but the newest has found it. */
bool thread_is_newborn(const WatchedThread *thread);
/* Unlike an orphan, which is newborn when it comes into view. `first` is its first reading. */
bool was_born_since_last_shot(const WatchedThread *thread, const Schedstat *first);
/* It was newborn so lately that it may still be gone in a moment. */
bool thread_is_young(const WatchedThread *thread);
/* A scout has found it, and the shot is still to come. */
bool thread_awaits_shot(const WatchedThread *thread);
/* For one that had ended by the first look. Returns whether it lived at the shot's moment. */
bool judge_ended_newborn(WatchedThread *thread);
