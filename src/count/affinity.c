/* Most of a stop's cost is waking an idle CPU. So a thread that stops all the time is kept on the
 * tracer's CPU, and gets its own set back as soon as it runs freely or asks about it. */
#include "count/tracer.h"

enum { BUSY_STOPS_PER_PERIOD = 32 };

static cpu_set_t only_cpu(int cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return set;
}

static void pin(Counter *counter, Tracee *tracee)
{
	int cpu = counter->shared_cpu < 0 ? sched_getcpu() : counter->shared_cpu;
	if (cpu < 0 || sched_getaffinity(tracee->tid, sizeof tracee->own_cpus, &tracee->own_cpus) ||
	    !CPU_ISSET(cpu, &tracee->own_cpus))
		return;
	cpu_set_t shared = only_cpu(cpu);
	if (counter->shared_cpu < 0 &&
	    (sched_getaffinity(0, sizeof counter->own_cpus, &counter->own_cpus) ||
	     sched_setaffinity(0, sizeof shared, &shared)))
		return;
	counter->shared_cpu = counter->last_shared_cpu = cpu;
	tracee->is_pinned = sched_setaffinity(tracee->tid, sizeof shared, &shared) == 0;
}

/* A set that someone else has changed meanwhile is left as it is. */
static void unpin(const Counter *counter, Tracee *tracee)
{
	cpu_set_t present, shared = only_cpu(counter->last_shared_cpu);
	if (sched_getaffinity(tracee->tid, sizeof present, &present) == 0 &&
	    CPU_EQUAL(&present, &shared))
		sched_setaffinity(tracee->tid, sizeof tracee->own_cpus, &tracee->own_cpus);
	tracee->is_pinned = false;
}

void note_stop(Counter *counter, Tracee *tracee)
{
	if (++tracee->recent_stops == BUSY_STOPS_PER_PERIOD && !tracee->is_pinned &&
	    !counter->is_releasing)
		pin(counter, tracee);
}

static void unpin_below(Counter *counter, uint32_t stops)
{
	bool any_pinned = false;
	g_autoptr(GPtrArray) tracees = list_tracees(counter);
	for_each (Tracee, tracee, tracees) {
		if (tracee->is_pinned && tracee->recent_stops < stops)
			unpin(counter, tracee);
		any_pinned |= tracee->is_pinned;
		tracee->recent_stops = 0;
	}
	if (any_pinned || counter->shared_cpu < 0)
		return;
	sched_setaffinity(0, sizeof counter->own_cpus, &counter->own_cpus);
	counter->shared_cpu = -1;
}

void unpin_quiet_tracees(Counter *counter)
{
	unpin_below(counter, BUSY_STOPS_PER_PERIOD);
}

void unpin_all(Counter *counter)
{
	unpin_below(counter, UINT32_MAX);
}

void unpin_child(const Counter *counter, const Tracee *parent, Tracee *child)
{
	child->own_cpus = parent->own_cpus;
	if (parent->was_pinned)
		unpin(counter, child);
}
