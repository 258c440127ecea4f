/* Keeps track of a process's threads and of the program that it runs. */
#pragma once

#include "record/sampler.h"

WatchedProcess *watched_process_new(Sampler *sampler, pid_t pid);
void watched_process_free(WatchedProcess *process);

/* Reads ahead of the first shot what that would otherwise be held up by. */
void open_watched_process(WatchedProcess *process);

/* Appends the threads that are not yet known. */
void find_new_threads(WatchedProcess *process);
void forget_gone_threads(WatchedProcess *process);

/* These two note what they read in the thread's record, and mark it if it is gone. */
bool thread_read_schedstat(WatchedThread *thread, Schedstat *schedstat);
bool thread_read_stat(WatchedThread *thread, TaskStat *stat);

/* Opens the program that this stat shows, if it is not the one we know. Returns whether it was. */
bool confirm_program(WatchedThread *thread, const TaskStat *stat);
/* Reads the maps again, unless that has lately been in vain. Returns whether it did. */
bool refresh_maps(WatchedThread *thread);

/* An id inside the process's namespace as we see it; 0 if it is none of its threads. */
pid_t outer_tid(const WatchedProcess *process, pid_t inner_tid);

/* Puts the thread on the list of those that need attention between shots. */
void activate(WatchedThread *thread);
void set_resting_row(WatchedThread *thread, Row *row);

static inline bool same_schedstat(const Schedstat *a, const Schedstat *b)
{
	return a->run_ns == b->run_ns && a->times_scheduled == b->times_scheduled;
}
