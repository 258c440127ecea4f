/* Which CPU the sampling thread is on, and how promptly it gets it.
 *
 * A thread that is interrupted from another CPU stops at its next system call, however far off that
 * is, so samples pile up there. One that a timer on its own CPU has preempted stops where it was.
 */
#pragma once

#include <pthread.h>

#include "base/cpu_set.h"

typedef struct {
	CpuSet allowed; /* the user's choice, which we never leave */
	CpuSet current;
	CpuSet busy; /* with the target, in the newest shot */
	CpuSet real_time; /* where it has a real-time thread, which may wake at any moment */
	CpuSet taken; /* where one is running */
	CpuSet refused; /* by the kernel */
	bool yields_to_others; /* our policy or nice value lets any other work hold us up */
	int pauses_to_make_way, pauses_to_stay, moves_on_probation;
} Placement;

void placement_init(Placement *placement);
#define SHORTEST_SLICE_NS (100 * NS_PER_US)
/* From Linux 6.12, a short slice lets a waking thread preempt. Older kernels ignore it. Returns the
 * calling thread's former one. */
int64_t ask_for_slice(int64_t slice_ns);
/* Makes the calling thread wake on time, and preempt others if its policy lets it. */
void become_punctual(void);
/* Until the next call of that: makes it slower to get a CPU, but sure to keep it for a while. */
void become_steady(void);

void placement_forget_busy(Placement *placement);
void placement_note_thread(Placement *placement, int cpu, bool is_running, bool is_real_time);
void placement_note_move(Placement *placement, int from_cpu, int to_cpu);

bool placement_can_visit(const Placement *placement, int cpu);
/* False if that CPU turns out to be out of our reach. */
bool placement_visit(Placement *placement, int cpu);
/* Stays where it is, but lets the kernel move it. */
void placement_roam(Placement *placement);
/* Leaves the busy CPUs, unless all are busy. */
void placement_avoid(Placement *placement);
/* The same, for a thread that is about to be created. */
void placement_avoid_from_start(Placement *placement, pthread_attr_t *attributes);
/* That thread had to be created without them. */
void placement_note_unpinned(Placement *placement);

/* A thread that we free from its own CPU should resume on an idle one. Where the kernel gives it
 * ours instead, we wait for milliseconds, and the shots of that time go to whatever it does next.
 */
void placement_note_release(Placement *placement, int64_t off_cpu_ns);
/* During a pause, which this lengthens: leaves the thread's CPU if that has happened lately. */
bool placement_make_way(Placement *placement);
