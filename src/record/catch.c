#include "record/catch.h"

#include "record/pausing.h"
#include "record/ticks.h"
#include "record/watched.h"

/* Long enough for a thread to leave the spot where our arrival pushed it off its CPU. */
enum { SHORTEST_NAP_US = 70, LONGEST_NAP_US = 250 };
/* A thread that is runnable will get its turn; one that has blocked may not run for long. */
enum { EFFORT_IF_RUNNABLE = 1, EFFORT_IF_BLOCKED = 4, MOST_EFFORT = 96 };
enum { YIELDS = 8 };
#define POLLING_NS (100 * NS_PER_US)
/* Page faults this far apart attract under 1% of the interrupts from another CPU. */
#define SELDOM_NS NS_PER_MS
#define SWITCHING_NS (25 * NS_PER_US)

void begin_chase(WatchedThread *thread, const Schedstat *schedstat, const TaskStat *stat)
{
	Chase *chase = &thread->chase;
	int64_t shot_ns = thread->process->sampler->shot_ns;
	uint64_t faults = stat->page_faults - chase->page_faults;
	chase->faults_often = faults > (uint64_t)(shot_ns - chase->seen_ns) / SELDOM_NS;
	chase->page_faults = stat->page_faults;
	chase->seen_ns = shot_ns;
	chase->visits_owed -= chase->visits_owed > 0;
	chase->cpu = stat->cpu;
	chase->effort = 0;
	chase->when_seen = *schedstat;
}

bool catch_if_computing(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	Chase *chase = &thread->chase;
	if (thread->ticking.recent_looks != UINT8_MAX || chase->faults_often ||
	    chase->visits_owed || chase->effort || chase->cpu == sched_getcpu())
		return false;
	chase->effort += EFFORT_IF_RUNNABLE;
	walk_prepare(thread);
	rehearse_copy(thread->process->space, &thread->stack_extent, sampler->stack_buffer);
	TaskStat stat;
	if (!thread_read_stat(thread, &stat) || stat.state != 'R' || !begin_pause(thread))
		return false;
	thread->pause_kind = PAUSE_ON_TRIAL;
	/* To sleep would add the waking of our own CPU to the pause. */
	int64_t deadline_ns = thread->pause.requested_ns + POLLING_NS;
	while (collect_pauses(sampler) && thread->is_paused && now_ns() < deadline_ns)
		;
	return true;
}

bool is_being_chased(const WatchedThread *thread)
{
	return thread->owed->len && !thread->is_paused && !thread->is_gone && !thread->is_zombie &&
	       thread->process->space && thread->chase.effort < MOST_EFFORT &&
	       !thread->ticking.is_due && !is_spared(thread);
}

static bool read_preemptions(WatchedThread *thread, uint64_t *count)
{
	return task_read_status(&thread->task, "nonvoluntary_ctxt_switches", 10, count);
}

/* A thread that is runnable on our CPU is not running, as we are. But it may only just have been
 * woken, even by the timer that woke us, or may not have moved since our arrival displaced it. */
static bool stands_at_a_fair_spot(WatchedThread *thread, const Schedstat *now, int64_t nap_ns)
{
	Chase *chase = &thread->chase;
	if (same_schedstat(now, &chase->when_displaced))
		return false;
	bool ran_until_we_woke =
		now->times_scheduled == chase->before_nap.times_scheduled + 1 &&
		(int64_t)(now->run_ns - chase->before_nap.run_ns) > nap_ns - SWITCHING_NS;
	uint64_t preemptions;
	return ran_until_we_woke ||
	       (chase->knows_preemptions && read_preemptions(thread, &preemptions) &&
		preemptions > chase->preemptions);
}

static bool can_be_paused_here(const TaskStat *stat, int cpu)
{
	return stat->state == 'R' && stat->cpu == cpu && !stat->has_no_user_stack;
}

static void attempt(WatchedThread *thread, int cpu, int64_t nap_ns)
{
	Chase *chase = &thread->chase;
	Schedstat schedstat;
	TaskStat stat;
	chase->effort += EFFORT_IF_RUNNABLE;
	if (!thread_read_schedstat(thread, &schedstat) || !thread_read_stat(thread, &stat) ||
	    !confirm_program(thread, &stat))
		return;
	chase->cpu = stat.cpu;
	if (stat.state != 'R')
		chase->effort += EFFORT_IF_BLOCKED - EFFORT_IF_RUNNABLE;
	else if (can_be_paused_here(&stat, cpu) &&
		 stands_at_a_fair_spot(thread, &schedstat, nap_ns) && begin_pause(thread))
		return;
	/* A perf event can wait for a thread that seldom runs, where we could only poll. */
	if (chase->effort >= MOST_EFFORT && !walk_prepare(thread))
		request_tick(thread);
}

static void catch_from_afar(WatchedThread *thread)
{
	TaskStat stat;
	thread->chase.effort += EFFORT_IF_BLOCKED;
	if ((!walk_prepare(thread) && request_tick(thread)) || !thread_read_stat(thread, &stat) ||
	    stat.state != 'R' || !begin_pause(thread))
		return;
	sampler_warn(thread->process->sampler, "cpu_out_of_reach",
		     "process %d runs on CPUs outside our cpuset, so system calls get more than "
		     "their share of its samples; run stackshot in its cgroup, or use --no-pause",
		     thread->task.pid);
}

/* Returns whether the thread could be paused at once, because it has been waiting for this CPU
 * since the shot. During a nap it might get its turn, and leave the place where it waited. */
static bool meet_on_arrival(WatchedThread *thread, bool we_have_moved)
{
	Chase *chase = &thread->chase;
	Schedstat before = chase->before_nap;
	if (we_have_moved && thread_read_schedstat(thread, &chase->before_nap) &&
	    !same_schedstat(&before, &chase->before_nap))
		chase->when_displaced = chase->before_nap;
	TaskStat stat;
	if (same_schedstat(&chase->before_nap, &chase->when_seen) &&
	    !same_schedstat(&chase->before_nap, &chase->when_displaced) &&
	    thread_read_stat(thread, &stat) && can_be_paused_here(&stat, chase->cpu) &&
	    begin_pause(thread))
		return true;
	/* status is dear to read, and the first attempt mostly does without. */
	chase->knows_preemptions = chase->effort && read_preemptions(thread, &chase->preemptions);
	return false;
}

/* A thread needs its CPU in order to stop. */
static void let_them_stop(Sampler *sampler)
{
	for (int i = 0; i < YIELDS && g_hash_table_size(sampler->seized); i++) {
		sched_yield();
		collect_pauses(sampler);
	}
}

static void catch_here(Sampler *sampler, GPtrArray *threads, int cpu, bool we_have_moved)
{
	bool any_paused = false;
	for_each (WatchedThread, thread, threads)
		any_paused |= meet_on_arrival(thread, we_have_moved);
	if (any_paused)
		return;
	int64_t began_ns = now_ns();
	sleep_until(began_ns +
		    NS_PER_US * g_rand_int_range(sampler->jitter, SHORTEST_NAP_US, LONGEST_NAP_US));
	int64_t nap_ns = now_ns() - began_ns;
	for_each (WatchedThread, thread, threads)
		attempt(thread, cpu, nap_ns);
}

void catch_on_cpu(Sampler *sampler, int cpu)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	for_each (WatchedThread, thread, sampler->active)
		if (is_being_chased(thread) && thread->chase.cpu == cpu)
			g_ptr_array_add(threads, thread);
	for_each (WatchedThread, thread, threads) {
		walk_prepare(thread);
		thread_read_schedstat(thread, &thread->chase.before_nap);
	}

	bool moves = sched_getcpu() != cpu;
	if (placement_visit(&sampler->placement, cpu)) {
		catch_here(sampler, threads, cpu, moves);
	} else {
		for_each (WatchedThread, thread, threads)
			catch_from_afar(thread);
	}
	let_them_stop(sampler);
}
