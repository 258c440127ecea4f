/* Finds out what a pause of a thread could do that no mend would put right. */
#pragma once

#include "process/cgroup.h"
#include "record/method.h"
#include "record/parts.h"

typedef struct {
	Hazard present; /* at the last check */
	int64_t checked_ns;
	int64_t refused_until_ns, had_children_ns;
	bool has_unmended_call, has_had_mend, has_fragile_sibling, we_may_stall;
	bool must_wait; /* until its new siblings have been looked at */

	/* As a sibling of others */
	Syscall wait; /* the last one that a signal might break */
	int64_t waited_ns, judged_ns;
	bool is_waiting, is_fragile;
} ThreadHazards;

typedef struct {
	uint32_t program; /* in which the leak checker was looked for */
	bool checks_leaks;
	uint32_t linked_program; /* in which ptrace was */
	bool links_to_ptrace;
	bool has_such_waits, waits_have_changed;
	int64_t listed_ns, first_siblings_ns;
	pid_t fragile[2]; /* threads; two, so that each has a sibling among them */
	bool was_listened_to, gets_stray_signals;
	int64_t quota_read_ns;
	bool escapes_our_quota;
} ProcessHazards;

/* Brings the thread's hazards up to date. It must come just before each pause. */
void hazards_check(WatchedThread *thread, const TaskStat *stat);
/* The same for a shot, unless the last check will do. */
void hazards_review(WatchedThread *thread, const TaskStat *stat);
Hazard hazards_of(const WatchedThread *thread);
/* Whether a check is void as soon as the thread has run, so that only a visit can rely on it. */
bool hazards_hold_only_while_still(const WatchedThread *thread);
/* Warns that a hazard leaves the thread without stacks. */
void hazards_explain(WatchedThread *thread, Hazard hazard);

/* What a shot has found the thread blocked in; NULL if it is not. */
void hazards_note_wait(WatchedThread *thread, const Syscall *call);
void hazards_note_refusal(WatchedThread *thread);
void hazards_note_mend(WatchedThread *thread);
void hazards_note_failed_mend(WatchedThread *thread, long syscall);

/* Stray signals from outside can be found out only by tracing the thread that they name. While that
 * runs, it takes them itself. */
bool hazards_call_for_listening(const WatchedThread *thread);
/* For a thread that has stopped, at this signal or 0. */
void hazards_note_stop(WatchedThread *thread, int signal_number);
