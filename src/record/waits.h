/* Keeps a blocked thread's row up to date with what it waits on, and for whom. */
#pragma once

#include "record/pursuit.h"

/* Of a run */
typedef struct {
	SocketTable *sockets;
	PollSets *poll_sets;
	Budget renewing, searching;
	bool kernel_stacks_are_denied;
} Waits;

/* Of a thread */
typedef struct {
	Pursuit pursuit;
	int64_t explained_ns;
	Row *row; /* its newest, if that is blocked; the party may come later */
} Awaiting;

void waits_init(Waits *waits);
void waits_clear(Waits *waits);

/* NULL unless we may see them. The caller must make sure that the thread has not moved meanwhile.
 */
RawStack *read_kernel_frames(WatchedThread *thread, const TaskStat *stat);

/* For a new row: fills in its system call, what it waits on, and for whom. */
void describe_wait(WatchedThread *thread, Row *row, const Syscall *call, uint64_t pc);
/* Whether that description rests on a descriptor or a path, which the thread may soon reuse. */
bool describes_one_file(const Row *row);
/* For such a row. It is late if the thread moved before the description was complete. */
void weigh_description(WatchedThread *thread, Row *row, uint64_t sp, bool is_late);
/* For a thread that has not run since its last row: returns the row of this shot. */
Row *repeat_wait(WatchedThread *thread, Row *last);
/* For a thread that may have left its wait. */
void forget_wait(WatchedThread *thread);

/* Between shots: searches for the parties that rows still lack. At the end of a run it takes what
 * time it needs, up to a limit. */
void search_for_parties(Sampler *sampler, int64_t until_ns);
