#include "capture/placement.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_SLICE_NS (100 * NS_PER_US)
/* Still shorter than anyone else's. */
#define STEADY_SLICE_NS (650 * NS_PER_US)

/* The first version of the kernel's struct sched_attr, which glibc lacks before 2.41. */
typedef struct {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns, deadline_ns, period_ns;
} SchedulingAttributes;

static bool read_attributes(SchedulingAttributes *attributes)
{
	*attributes = (SchedulingAttributes){ 0 };
	return syscall(SYS_sched_getattr, 0, attributes, sizeof *attributes, 0) == 0;
}

/* It can be changed from outside at any time. */
static void read_users_choice(Placement *placement)
{
	SchedulingAttributes attributes;
	read_attributes(&attributes);
	placement->yields_to_others = attributes.policy == SCHED_IDLE || attributes.nice > 0;
	sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
	placement->current = placement->allowed;
}

void placement_init(Placement *placement)
{
	*placement = (Placement){ 0 };
	read_users_choice(placement);
}

/* From Linux 6.12, a short slice lets a waking thread preempt. Older kernels ignore it. */
static void ask_for_slice(int64_t slice_ns)
{
	SchedulingAttributes attributes;
	if (!read_attributes(&attributes) || attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime_ns = slice_ns;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void become_punctual(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	ask_for_slice(SHORTEST_SLICE_NS);
}

void become_steady(void)
{
	ask_for_slice(STEADY_SLICE_NS);
}

void placement_forget_busy(Placement *placement)
{
	CPU_ZERO(&placement->busy);
	CPU_ZERO(&placement->real_time);
	CPU_ZERO(&placement->taken);
}

void placement_note_thread(Placement *placement, int cpu, bool is_running, bool is_real_time)
{
	if (is_running || is_real_time)
		CPU_SET(cpu, &placement->busy);
	if (is_real_time)
		CPU_SET(cpu, &placement->real_time);
	if (is_running && is_real_time)
		CPU_SET(cpu, &placement->taken);
}

void placement_note_move(Placement *placement, int from_cpu, int to_cpu)
{
	CPU_CLR(from_cpu, &placement->busy);
	CPU_SET(to_cpu, &placement->busy);
}

static bool move_to(Placement *placement, const cpu_set_t *cpus)
{
	if (!CPU_EQUAL(cpus, &placement->current) && sched_setaffinity(0, sizeof *cpus, cpus))
		return false;
	placement->current = *cpus;
	return true;
}

bool placement_can_visit(const Placement *placement, int cpu)
{
	return CPU_ISSET(cpu, &placement->allowed) && !CPU_ISSET(cpu, &placement->taken) &&
	       !CPU_ISSET(cpu, &placement->refused);
}

bool placement_visit(Placement *placement, int cpu)
{
	cpu_set_t only;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	/* A watchdog may have set us free. */
	if (sched_getcpu() != cpu)
		CPU_ZERO(&placement->current);
	if (move_to(placement, &only))
		return true;
	CPU_SET(cpu, &placement->refused);
	return false;
}

void placement_roam(Placement *placement)
{
	move_to(placement, &placement->allowed);
}

static cpu_set_t allowed_without(const Placement *placement, const cpu_set_t *unwanted)
{
	cpu_set_t rest;
	CPU_XOR(&rest, &placement->allowed, unwanted);
	CPU_AND(&rest, &rest, &placement->allowed);
	return rest;
}

static cpu_set_t quiet_cpus(const Placement *placement)
{
	cpu_set_t quiet = allowed_without(placement, &placement->busy);
	if (!CPU_COUNT(&quiet))
		quiet = allowed_without(placement, &placement->real_time);
	return CPU_COUNT(&quiet) ? quiet : placement->allowed;
}

void placement_avoid(Placement *placement)
{
	cpu_set_t quiet = quiet_cpus(placement);
	move_to(placement, &quiet);
}

void placement_avoid_from_start(Placement *placement, pthread_attr_t *attributes)
{
	read_users_choice(placement);
	placement->current = quiet_cpus(placement);
	pthread_attr_setaffinity_np(attributes, sizeof placement->current, &placement->current);
}

void placement_note_unpinned(Placement *placement)
{
	placement->current = placement->allowed;
}
