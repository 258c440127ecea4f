#include "capture/placement.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Still shorter than anyone else's. */
#define STEADY_SLICE_NS (650 * NS_PER_US)
/* A step that takes this long has waited for a CPU. */
#define HELD_UP_NS (500 * NS_PER_US)
enum { PAUSES_TO_MAKE_WAY = 200, PAUSES_TO_STAY = 2000, MOVES_ON_PROBATION = 30 };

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
	get_cpus(0, &placement->allowed);
	placement->current = placement->allowed;
}

void placement_init(Placement *placement)
{
	*placement = (Placement){ 0 };
	read_users_choice(placement);
}

int64_t ask_for_slice(int64_t slice_ns)
{
	SchedulingAttributes attributes;
	if (!read_attributes(&attributes) || attributes.policy != SCHED_OTHER)
		return 0;
	int64_t former_ns = (int64_t)attributes.runtime_ns;
	attributes.runtime_ns = slice_ns;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
	return former_ns;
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
	placement->busy = (CpuSet){ 0 };
	placement->real_time = (CpuSet){ 0 };
	placement->taken = (CpuSet){ 0 };
}

void placement_note_thread(Placement *placement, int cpu, bool is_running, bool is_real_time)
{
	if (is_running || is_real_time)
		cpus_add(&placement->busy, cpu);
	if (is_real_time)
		cpus_add(&placement->real_time, cpu);
	if (is_running && is_real_time)
		cpus_add(&placement->taken, cpu);
}

void placement_note_move(Placement *placement, int from_cpu, int to_cpu)
{
	cpus_remove(&placement->busy, from_cpu);
	cpus_add(&placement->busy, to_cpu);
}

static bool move_to(Placement *placement, const CpuSet *cpus)
{
	if (!cpus_are_equal(cpus, &placement->current) && !set_cpus(0, cpus))
		return false;
	placement->current = *cpus;
	return true;
}

bool placement_can_visit(const Placement *placement, int cpu)
{
	return cpus_have(&placement->allowed, cpu) && !cpus_have(&placement->taken, cpu) &&
	       !cpus_have(&placement->refused, cpu);
}

bool placement_visit(Placement *placement, int cpu)
{
	CpuSet only = only_cpu(cpu);
	/* A watchdog may have set us free. */
	if (sched_getcpu() != cpu)
		placement->current = (CpuSet){ 0 };
	if (move_to(placement, &only))
		return true;
	cpus_add(&placement->refused, cpu);
	return false;
}

void placement_roam(Placement *placement)
{
	move_to(placement, &placement->allowed);
}

static CpuSet quiet_cpus(const Placement *placement)
{
	CpuSet quiet = cpus_without(&placement->allowed, &placement->busy);
	if (cpus_are_none(&quiet))
		quiet = cpus_without(&placement->allowed, &placement->real_time);
	return !cpus_are_none(&quiet) ? quiet : placement->allowed;
}

void placement_avoid(Placement *placement)
{
	CpuSet quiet = quiet_cpus(placement);
	move_to(placement, &quiet);
}

void placement_avoid_from_start(Placement *placement, pthread_attr_t *attributes)
{
	read_users_choice(placement);
	placement->current = quiet_cpus(placement);
	pthread_attr_setaffinity_np(attributes, sizeof placement->current,
				    placement->current.parts);
}

void placement_note_unpinned(Placement *placement)
{
	placement->current = placement->allowed;
}

void placement_note_release(Placement *placement, int64_t off_cpu_ns)
{
	if (off_cpu_ns > HELD_UP_NS)
		placement->pauses_to_make_way = PAUSES_TO_MAKE_WAY;
}

bool placement_make_way(Placement *placement)
{
	if (placement->pauses_to_stay) {
		placement->pauses_to_stay--;
		return false;
	}
	if (!placement->pauses_to_make_way)
		return false;
	placement->pauses_to_make_way--;
	int64_t began_ns = now_ns();
	placement_avoid(placement);
	bool was_slow = now_ns() - began_ns > HELD_UP_NS;
	/* Twice is no accident: no CPU is spare, and the thread has to wait with us. */
	if (was_slow && placement->moves_on_probation)
		placement->pauses_to_stay = PAUSES_TO_STAY;
	placement->moves_on_probation =
		was_slow ? MOVES_ON_PROBATION : MAX(placement->moves_on_probation - 1, 0);
	return true;
}
