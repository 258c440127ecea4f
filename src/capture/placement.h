/* Which CPU the sampling thread is on, and how promptly it gets it.
 *
 * A thread that is interrupted from another CPU stops at its next system call, however far off that
 * is, so samples pile up there. One that a timer on its own CPU has preempted stops where it was.
 */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "base/base.h"

typedef struct {
	cpu_set_t at_start; /* the user's choice, which we leave only to visit a target's CPU */
	cpu_set_t current;
} Placement;

void placement_init(Placement *placement);
/* Makes the calling thread wake on time, and preempt others when it does. */
void become_punctual(void);

/* False if that CPU is out of our reach, as in another cpuset. */
bool placement_visit(Placement *placement, int cpu);
/* Leaves the busy CPUs, unless all are busy. */
void placement_avoid(Placement *placement, const cpu_set_t *busy);
/* The same, for a thread that is about to be created. */
void placement_avoid_from_start(Placement *placement, const cpu_set_t *busy,
				pthread_attr_t *attributes);
