/* What a thread has been doing lately, as far as that bears on how to sample it. */
#pragma once

#include "record/parts.h"

typedef struct {
	uint8_t recent_looks; /* a bit for each, set if it was running */
	uint8_t recent_waits; /* and one that is set if it was not */
	int64_t seen_ns;
	uint64_t page_faults, transfers;
	bool faults_often;
	/* Each counts down the looks for which something that was seen is remembered. */
	int made_call, had_poor_tick;
	Schedstat weighed; /* when the next two were last added to */
	int64_t wanted_cpu_ns, queued_ns;
	int64_t turns; /* on a CPU, between the last two looks that found it running */
	bool has_waited;
	int64_t waits_counted_ns;
} Habits;

void habits_note_look(WatchedThread *thread, bool running);
/* A shot has found the thread running. */
void habits_note_running(WatchedThread *thread, const Schedstat *schedstat, const TaskStat *stat);
/* For a running row: Sample.waits, now and then, and otherwise 0. */
uint32_t habits_count_waits(WatchedThread *thread);
/* A sample has found it in a system call. */
void habits_note_call(WatchedThread *thread);
/* A tick's copy did not hold its stack, or it fell in the kernel, where we may not see. */
void habits_note_poor_tick(WatchedThread *thread);

bool habits_ran_at_last_look(const Habits *habits);
/* Unlike the next, this holds from its first look. */
bool habits_never_waits(const Habits *habits);
bool habits_always_runs(const Habits *habits);
/* Whether it stays in user code. */
bool habits_only_computes(const Habits *habits);
/* Whether much of its time goes in waiting for a CPU. */
bool habits_queues(const Habits *habits);
bool habits_queues_after_waits(const Habits *habits);
