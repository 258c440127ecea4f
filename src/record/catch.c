#include "record/sampler.h"

#include "record/choice.h"

/* Long enough for a thread to leave the spot where our arrival pushed it off its CPU. */
enum { SHORTEST_NAP_US = 70, LONGEST_NAP_US = 250 };
/* A thread that is runnable will get its turn; one that has blocked may not run for long. */
enum { WEIGHT_IF_RUNNABLE = 1, WEIGHT_IF_BLOCKED = 4 };
enum { YIELDS = 8, LATE_CHECKS_TO_EXPLAIN = 8 };
/* No visit meets a burst that is spent in the kernel and ends in a wait. But at a high rate, a few
 * shots leave time for only a few visits, which can all fail by chance. */
enum { OVERDUE_SHOTS = 3, OVERDUE_VISITS = 16 };
#define OVERDUE_NS (4 * NS_PER_MS)
#define POLLING_NS (100 * NS_PER_US)
#define FRESH_SLICE_NS (300 * NS_PER_US)
#define UNBROKEN_CHECK_NS (50 * NS_PER_US)
#define SWITCHING_NS (25 * NS_PER_US)

void catching_begin(WatchedThread *thread, const Schedstat *schedstat)
{
	thread->catching.attempts = 0;
	thread->catching.when_seen = *schedstat;
}

bool catching_is_due(const WatchedThread *thread)
{
	return thread->pending.running->len && !thread_is_held(thread) && !thread->life.is_gone &&
	       !thread->life.is_zombie && thread->process->program.space &&
	       thread->catching.attempts < MOST_ATTEMPTS && !thread->ticking.is_due &&
	       way_pauses_running_thread(way_for_running_thread(thread));
}

bool catching_is_overdue(const WatchedThread *thread)
{
	return thread->pending.running->len >= OVERDUE_SHOTS &&
	       thread->catching.vain_visits >= OVERDUE_VISITS &&
	       pending_running_age(thread, thread->process->sampler->shot_ns) > OVERDUE_NS;
}

bool catching_held_up_shot(const WatchedThread *thread)
{
	int64_t due_ns = thread->process->sampler->shot_due_ns;
	return due_ns > thread->catching.kept_cpu_from_ns &&
	       due_ns < thread->catching.kept_cpu_until_ns;
}

/* And so cannot run before it is seized, as our own slice has only just begun. */
static bool still_waits_for_our_cpu(WatchedThread *thread)
{
	Catching *catching = &thread->catching;
	int64_t began_ns = now_ns();
	Schedstat before = thread->life.schedstat, now;
	TaskStat stat;
	bool waits = thread_read_schedstat(thread, &now) && same_schedstat(&before, &now) &&
		     thread_read_stat(thread, &stat) && stat.cpu == sched_getcpu();
	/* Last of all, as we may have lost the CPU at the end of any of those calls. */
	int64_t ended_ns = now_ns();
	bool is_late = ended_ns - catching->woke_ns > FRESH_SLICE_NS ||
		       ended_ns - began_ns > UNBROKEN_CHECK_NS;
	catching->late_checks = is_late ? catching->late_checks + 1 : 0;
	if (catching->late_checks == LATE_CHECKS_TO_EXPLAIN)
		hazards_explain(thread, HAZARD_LEAK_CHECK);
	return waits && !is_late;
}

/* `stat` is of this moment. */
static bool pause_if_still_safe(WatchedThread *thread, const TaskStat *stat, PauseKind kind)
{
	/* Whatever takes our CPU during the pause, we can then go on elsewhere. */
	placement_roam(&thread->process->sampler->placement);
	hazards_check(thread, stat);
	if (thread->hazards.must_wait || !way_pauses_running_thread(way_for_running_thread(thread)))
		return false;
	if (hazards_hold_only_while_still(thread) && !still_waits_for_our_cpu(thread))
		return false;
	return begin_pause(thread, hazards_call_for_listening(thread) ? PAUSE_TO_LISTEN : kind);
}

void catch_from_afar(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	bool is_trial = way_for_running_thread(thread) == BY_TRIAL;
	walk_rehearse(thread);
	TaskStat stat;
	bool has_begun =
		thread_read_stat(thread, &stat) && stat.state == 'R' && !stat.has_no_user_stack &&
		pause_if_still_safe(thread, &stat, is_trial ? PAUSE_ON_TRIAL : PAUSE_FROM_AFAR);
	/* To sleep would add the waking of our own CPU to the pause. */
	int64_t deadline_ns = thread->pausing.pause.requested_ns + POLLING_NS;
	while (has_begun && collect_pauses(sampler) && thread->pausing.is_seized &&
	       now_ns() < deadline_ns)
		;
	thread->catching.attempts += is_trial ? WEIGHT_IF_RUNNABLE : WEIGHT_IF_BLOCKED;
}

static bool read_preemptions(WatchedThread *thread, uint64_t *count)
{
	return task_read_status(&thread->task, "nonvoluntary_ctxt_switches", 10, count);
}

static bool was_displaced(const WatchedThread *thread, const Schedstat *now)
{
	return same_schedstat(now, &thread->catching.when_displaced) ||
	       same_schedstat(now, &thread->pausing.when_left);
}

/* A thread that is runnable on our CPU is not running, as we are. But it may only just have been
 * woken, even by the timer that woke us, or may not have moved since our arrival displaced it. */
static bool stands_at_a_fair_spot(WatchedThread *thread, const Schedstat *now, int64_t nap_ns)
{
	Catching *catching = &thread->catching;
	if (was_displaced(thread, now))
		return false;
	bool ran_until_we_woke =
		now->times_scheduled == catching->before_nap.times_scheduled + 1 &&
		(int64_t)(now->run_ns - catching->before_nap.run_ns) > nap_ns - SWITCHING_NS;
	uint64_t preemptions;
	return ran_until_we_woke ||
	       (catching->knows_preemptions && read_preemptions(thread, &preemptions) &&
		preemptions > catching->preemptions);
}

static bool can_be_paused_here(const TaskStat *stat, int cpu)
{
	return stat->state == 'R' && stat->cpu == cpu && sched_getcpu() == cpu &&
	       !stat->has_no_user_stack;
}

static void attempt(WatchedThread *thread, int cpu, int64_t woke_ns, int64_t nap_ns)
{
	Catching *catching = &thread->catching;
	Schedstat schedstat;
	TaskStat stat;
	catching->attempts += WEIGHT_IF_RUNNABLE;
	catching->vain_visits += catching->vain_visits < OVERDUE_VISITS;
	catching->woke_ns = woke_ns;
	if (!thread_read_schedstat(thread, &schedstat) || !thread_read_stat(thread, &stat) ||
	    !confirm_program(thread, &stat))
		return;
	if (stat.state != 'R')
		catching->attempts += WEIGHT_IF_BLOCKED - WEIGHT_IF_RUNNABLE;
	else if (can_be_paused_here(&stat, cpu) &&
		 stands_at_a_fair_spot(thread, &schedstat, nap_ns) &&
		 pause_if_still_safe(thread, &stat, PAUSE_ORDINARY))
		catching->vain_visits = 0;
}

/* Returns whether the thread could be paused at once, because it has been waiting for this CPU
 * since the shot. During a nap it might get its turn, and leave the place where it waited. */
static bool meet_on_arrival(WatchedThread *thread, int cpu, bool we_have_moved)
{
	Catching *catching = &thread->catching;
	Schedstat before = catching->before_nap;
	if (we_have_moved && thread_read_schedstat(thread, &catching->before_nap) &&
	    !same_schedstat(&before, &catching->before_nap))
		catching->when_displaced = catching->before_nap;
	TaskStat stat;
	if (same_schedstat(&catching->before_nap, &catching->when_seen) &&
	    !was_displaced(thread, &catching->before_nap) && thread_read_stat(thread, &stat) &&
	    can_be_paused_here(&stat, cpu) && pause_if_still_safe(thread, &stat, PAUSE_ORDINARY))
		return true;
	/* status is dear to read, and the first attempt mostly does without. */
	catching->knows_preemptions =
		catching->attempts && read_preemptions(thread, &catching->preemptions);
	return false;
}

/* A thread needs its CPU in order to stop. */
static void let_them_stop(Sampler *sampler)
{
	if (!sampler_is_tracing(sampler))
		return;
	int64_t off_cpu_ns = now_ns() - cpu_time_ns();
	for (int i = 0;
	     i < YIELDS && sampler_is_tracing(sampler) && !sampler_is_only_mending(sampler); i++) {
		sched_yield();
		collect_pauses(sampler);
	}
	placement_note_release(&sampler->placement, now_ns() - cpu_time_ns() - off_cpu_ns);
}

static void catch_here(Sampler *sampler, GPtrArray *threads, int cpu, bool we_have_moved)
{
	bool any_paused = false;
	for_each (WatchedThread, thread, threads)
		any_paused |= meet_on_arrival(thread, cpu, we_have_moved);
	if (any_paused)
		return;
	int64_t began_ns = now_ns();
	sleep_until(began_ns +
		    NS_PER_US * g_rand_int_range(sampler->jitter, SHORTEST_NAP_US, LONGEST_NAP_US));
	int64_t woke_ns = now_ns();
	for_each (WatchedThread, thread, threads)
		attempt(thread, cpu, woke_ns, woke_ns - began_ns);
}

static void note_who_kept_cpu(GPtrArray *threads, int64_t began_ns)
{
	int64_t ended_ns = now_ns(), overtime_ns = ended_ns - began_ns - CATCH_NS;
	if (overtime_ns < CATCH_NS)
		return;
	for_each (WatchedThread, thread, threads) {
		Catching *catching = &thread->catching;
		Schedstat now;
		if (!thread_read_schedstat(thread, &now))
			continue;
		int64_t ran_ns = (int64_t)(now.run_ns - catching->run_ns_before_visit);
		if (ran_ns < overtime_ns)
			continue;
		catching->kept_cpu_from_ns = MAX(began_ns, ended_ns - ran_ns);
		catching->kept_cpu_until_ns = ended_ns;
	}
}

void catch_on_cpu(Sampler *sampler, int cpu)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	for_each (WatchedThread, thread, sampler->roster.active)
		if (catching_is_due(thread) && thread->life.cpu == cpu &&
		    way_for_running_thread(thread) != BY_PAUSE_FROM_AFAR)
			g_ptr_array_add(threads, thread);
	bool must_keep_cpu = false, is_crowded = false;
	for_each (WatchedThread, thread, threads) {
		thread_read_schedstat(thread, &thread->catching.before_nap);
		thread->catching.run_ns_before_visit = thread->catching.before_nap.run_ns;
		is_crowded |= habits_queues_after_waits(&thread->habits);
		must_keep_cpu |= hazards_hold_only_while_still(thread);
	}
	if (must_keep_cpu)
		become_steady();

	int64_t began_ns = now_ns();
	bool moves = sched_getcpu() != cpu;
	tracer_expect_stall(sampler->tracing.tracer);
	if (placement_visit(&sampler->placement, cpu))
		catch_here(sampler, threads, cpu, moves);
	if (must_keep_cpu)
		become_punctual();
	/* There we would queue too, and the next shot would come only when the thread had gone to
	 * sleep. */
	if (is_crowded)
		placement_avoid(&sampler->placement);
	else if (sampler_is_tracing(sampler) && placement_make_way(&sampler->placement))
		collect_pauses(sampler);
	if (sched_getcpu() == cpu)
		let_them_stop(sampler);
	if (is_crowded)
		sampler->left_crowd_ns = now_ns();
	else
		note_who_kept_cpu(threads, began_ns);
}
