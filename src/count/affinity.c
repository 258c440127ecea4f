/* Most of a stop's cost is waking an idle CPU. So a thread that stops all the time is kept on the
 * tracer's CPU, and gets its own set back as soon as it runs freely or asks about it. */
#include "count/tracer.h"

enum { BUSY_STOPS_PER_PERIOD = 32 };

static void pin(Counter *counter, Tracee *tracee)
{
	int cpu = counter->shared_cpu < 0 ? sched_getcpu() : counter->shared_cpu;
	if (cpu < 0 || !get_cpus(tracee->tid, &tracee->own_cpus) ||
	    !cpus_have(&tracee->own_cpus, cpu))
		return;
	CpuSet shared = only_cpu(cpu);
	if (counter->shared_cpu < 0 && (!get_cpus(0, &counter->own_cpus) || !set_cpus(0, &shared)))
		return;
	counter->shared_cpu = counter->last_shared_cpu = cpu;
	tracee->is_pinned = set_cpus(tracee->tid, &shared);
}

/* A set that someone else has changed meanwhile is left as it is. */
static void unpin(const Counter *counter, Tracee *tracee)
{
	CpuSet present, shared = only_cpu(counter->last_shared_cpu);
	if (get_cpus(tracee->tid, &present) && cpus_are_equal(&present, &shared))
		set_cpus(tracee->tid, &tracee->own_cpus);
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
	set_cpus(0, &counter->own_cpus);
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
