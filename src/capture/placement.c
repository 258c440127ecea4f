#include "capture/placement.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_SLICE_NS (100 * NS_PER_US)

/* The first version of the kernel's struct sched_attr, which glibc lacks before 2.41. */
typedef struct {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns, deadline_ns, period_ns;
} SchedulingAttributes;

void placement_init(Placement *placement)
{
	sched_getaffinity(0, sizeof placement->at_start, &placement->at_start);
	placement->current = placement->at_start;
}

void become_punctual(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	/* From Linux 6.12, a short slice lets a waking thread preempt. Older kernels ignore it. */
	SchedulingAttributes attributes = {
		.size = sizeof attributes,
		.policy = SCHED_OTHER,
		.nice = getpriority(PRIO_PROCESS, 0),
		.runtime_ns = SHORTEST_SLICE_NS,
	};
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static bool move_to(Placement *placement, const cpu_set_t *cpus)
{
	if (!CPU_EQUAL(cpus, &placement->current) && sched_setaffinity(0, sizeof *cpus, cpus))
		return false;
	placement->current = *cpus;
	return true;
}

bool placement_visit(Placement *placement, int cpu)
{
	cpu_set_t only;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	return move_to(placement, &only);
}

static cpu_set_t quiet_cpus(const Placement *placement, const cpu_set_t *busy)
{
	cpu_set_t quiet;
	CPU_XOR(&quiet, &placement->at_start, busy);
	CPU_AND(&quiet, &quiet, &placement->at_start);
	return CPU_COUNT(&quiet) ? quiet : placement->at_start;
}

void placement_avoid(Placement *placement, const cpu_set_t *busy)
{
	cpu_set_t quiet = quiet_cpus(placement, busy);
	move_to(placement, &quiet);
}

void placement_avoid_from_start(Placement *placement, const cpu_set_t *busy,
				pthread_attr_t *attributes)
{
	placement_init(placement);
	placement->current = quiet_cpus(placement, busy);
	pthread_attr_setaffinity_np(attributes, sizeof placement->current, &placement->current);
}
