/* What the files of the counter share. Each function that is named on_* handles a stop, and leaves
 * the thread's mode set for the main loop to resume it. */
#pragma once

#include "count/count.h"
#include "count/planting.h"

struct Counter {
	const CountOptions *options;
	Launch *launch;
	Counts *counts;
	int64_t started_ns;
	sigset_t original_mask;
	bool has_execed, is_releasing, watches_syscall_function;
	const char *conflict; /* what the program is about to do, for which it must be let go */

	GHashTable *tracees; /* by tid */
	GHashTable *early_stops; /* statuses, by tid, of threads that their parents have yet to
				    report */
	GQueue events; /* of TraceEvent */

	ImageCache *images;
	GPtrArray *plans;
	GHashTable *matched_globs;

	int shared_cpu; /* -1 while no thread is pinned to it */
	int last_shared_cpu;
	CpuSet own_cpus;
};

/* events.c: threads, processes and programs */
GPtrArray *list_tracees(const Counter *counter);
void add_first_tracee(Counter *counter, pid_t pid);
void tracee_free(void *tracee);
void handle_event(Counter *counter, TraceEvent event);
void follow_libraries(Counter *counter, Tracee *tracee);
void on_exit_stop(Counter *counter, Tracee *tracee);

/* traps.c: the counting itself */
/* Whether we have put a trap at this place. */
bool has_our_trap(const CodePlace *place);
/* For a thread that has run into it. False if the thread cannot be taken past. */
bool on_our_trap(Counter *counter, Tracee *tracee, CodePlace place, PtraceRegisters *registers);
void on_missed_jump(Tracee *tracee, const CodePlace *place, PtraceRegisters *registers);
/* Whether the fault was ours, and has been dealt with. */
bool on_fault(Counter *counter, Tracee *tracee, int number, PtraceRegisters *registers);
void on_step(Tracee *tracee, PtraceRegisters *registers);
void on_stepped_syscall(Tracee *tracee, PtraceRegisters *registers);
/* For a thread that has come here by a way that no site has seen. */
void count_arrival(Tracee *tracee, PtraceRegisters *registers);
/* Takes the thread out of our code, and takes back the count of what it has not run yet. */
bool return_to_original(Tracee *tracee, PtraceRegisters *registers);
/* The same for the count of a thread that ends at last_pc, perhaps with a step unreported. */
void uncount_at_exit(Tracee *tracee);

/* signals.c: keeps the traps from showing in the program's signals */
void on_signal(Counter *counter, Tracee *tracee, int number);
/* Whether the system call that is about to be made must be stepped, to see what it did. */
bool before_signal_call(Tracee *tracee, const PtraceRegisters *registers);
void on_signal_call(Tracee *tracee, PtraceRegisters *registers);
void after_signal_call(Tracee *tracee, PtraceRegisters *registers);
/* Returns whether there was anything to do. */
bool restore_trap_action(Tracee *tracee);
bool has_unreported_trap(const Tracee *tracee);

/* cut_calls.c */
/* Undoes an EINTR, or has the thread make the rest of a transfer. If that sets its `mend`, it has
 * been resumed. */
void mend_disturbed_call(Tracee *tracee);
/* For any stop or death. Returns whether that belonged to a mend, and needs no other handling. */
bool goes_on_mending(Tracee *tracee, int status);
/* Leaves the transfers short, with true counts. */
void give_up_mending(Counter *counter);

/* conflicts.c */
bool may_conflict(long number);
/* What the call would do, if it cannot be made while counted; else NULL. */
const char *conflict_of(const Counter *counter, const Tracee *tracee, const Syscall *call);
bool would_lose_privilege(pid_t pid, pid_t tid, const char *path);

/* affinity.c: a stop costs a third as much when both sides are on one CPU */
#define AFFINITY_PERIOD_NS (10 * NS_PER_MS)
void note_stop(Counter *counter, Tracee *tracee);
/* Once a period. */
void unpin_quiet_tracees(Counter *counter);
void unpin_all(Counter *counter);
void unpin_child(const Counter *counter, const Tracee *parent, Tracee *child);

/* sources.c; a process that is leaving must not have its root held after it. */
void update_viewpoints(const Tracee *tracee, bool is_leaving);

/* results.c */
void add_plan_counts(Plan *plan, Counts *counts);
