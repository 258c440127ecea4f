/* The file that a sample is about, where only its registers show that: the one that a running
 * system call was given, or whose page a thread has faulted on. */
#pragma once

#include "record/walk.h"

/* Of a thread */
typedef struct {
	uint64_t major_faults; /* as of the last look */
	int faulting_looks; /* lately, before each of which it had more */
	int64_t faulted_ns, paused_ns;
	Row *faulted; /* which is being paused for */
	uint64_t fault_pc;
} Subjects;

void subjects_clear(WatchedThread *thread);

/* While the thread is paused in this call. Afterwards the program may reuse the path's memory, or
 * the descriptor. */
void copy_path_argument(Walk *walk, const Syscall *call);
/* For a running thread, once it has resumed: gives back the stack, with its subject if it has one.
 * `call` is NULL for a tick. */
RawStack *with_subject(Walk *walk, const Syscall *call, RawStack *stack);

void subjects_note_look(WatchedThread *thread, const TaskStat *stat);
/* Whether this row is of a wait for a page, and worth a pause to learn which. */
bool is_fault_worth_a_pause(const WatchedThread *thread, const Row *row);
void note_pause_for_fault(WatchedThread *thread, Row *row, uint64_t pc);
/* With the registers from that pause. */
void name_faulted_file(WatchedThread *thread, const Snapshot *snapshot);
