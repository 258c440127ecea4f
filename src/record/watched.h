/* Keeps track of a process's threads. */
#pragma once

#include "record/parts.h"

/* Of a run */
typedef struct {
	GPtrArray *active; /* of WatchedThread: those with pending rows, a pause or a ticker */
	uint64_t run_ns, runnable_ns; /* of all threads, also those that are gone */
} Roster;

/* Of a process */
typedef struct {
	GPtrArray *all; /* of WatchedThread */
	GHashTable *by_tid;
	int64_t newest_ns; /* when one was last found */
} Threads;

/* Of a thread */
typedef struct {
	bool is_gone, is_zombie, is_active;
	int64_t found_ns;
	pid_t inner_tid; /* 0 until it is needed */
	/* As last read */
	Schedstat schedstat;
	int cpu;
	bool is_real_time;
} Life;

void roster_init(Roster *roster);
void roster_clear(Roster *roster);
/* Brings the accounts of CPU time up to date, or starts them afresh. */
void roster_update(Sampler *sampler);
void roster_reset(Sampler *sampler);
/* Puts the thread on the list of those that need attention between shots, or takes it off. */
void roster_add(WatchedThread *thread);
void roster_remove(WatchedThread *thread);

void threads_init(Threads *threads);
void threads_clear(Threads *threads);
/* NULL if it is known already. `inner_tid` may be 0. */
WatchedThread *add_thread(WatchedProcess *process, Task task, pid_t inner_tid);
/* Appends the threads that are not yet known. */
void find_new_threads(WatchedProcess *process);
/* Frees those for which `release` returns true, having released what the other files hold. */
void forget_threads(WatchedProcess *process, bool (*release)(WatchedThread *thread));

/* These two note what they read in the thread's record, and mark it if it is gone. */
bool thread_read_schedstat(WatchedThread *thread, Schedstat *schedstat);
bool thread_read_stat(WatchedThread *thread, TaskStat *stat);
/* Its id inside its pid namespace. */
pid_t thread_inner_tid(WatchedThread *thread);
/* It has a row in the newest shot. */
void thread_note_seen(WatchedThread *thread);

static inline bool same_schedstat(const Schedstat *a, const Schedstat *b)
{
	return a->run_ns == b->run_ns && a->times_scheduled == b->times_scheduled;
}
