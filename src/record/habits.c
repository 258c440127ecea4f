#include "record/sampler.h"

/* So at most one sample in this many is void for having been taken in the wrong way. */
enum { LOOKS_REMEMBERED = 200 };
/* Page faults this far apart attract under 1% of the interrupts from another CPU. */
#define SELDOM_NS NS_PER_MS
#define QUEUE_MEMORY_NS (200 * NS_PER_MS)
/* To be woken takes about this long, and a pause would not see that wait either. */
#define WAKING_NS (15 * NS_PER_US)
#define WAITS_LIFETIME_NS (10 * NS_PER_MS)
enum { NOTABLE_QUEUEING_ONE_PART_IN = 10 };

void habits_note_look(WatchedThread *thread, bool running)
{
	thread->habits.recent_looks = (uint8_t)(thread->habits.recent_looks << 1 | running);
	thread->habits.recent_waits = (uint8_t)(thread->habits.recent_waits << 1 | !running);
	thread->habits.has_waited |= !running;
}

static void weigh_queueing(Habits *habits, const Schedstat *now)
{
	int64_t queued_ns = (int64_t)(now->runnable_ns - habits->weighed.runnable_ns);
	int64_t ran_ns = (int64_t)(now->run_ns - habits->weighed.run_ns);
	habits->turns = (int64_t)(now->times_scheduled - habits->weighed.times_scheduled);
	habits->weighed = *now;
	habits->wanted_cpu_ns += MAX(ran_ns + queued_ns, 0);
	habits->queued_ns += MAX(queued_ns - habits->turns * WAKING_NS, 0);
	for (; habits->wanted_cpu_ns > QUEUE_MEMORY_NS; habits->wanted_cpu_ns /= 2)
		habits->queued_ns /= 2;
}

/* Ticks seldom meet a short call, but the kernel counts reads and writes. */
static void count_transfers(WatchedThread *thread)
{
	Habits *habits = &thread->habits;
	uint64_t transfers;
	if (!task_count_transfers(&thread->task, &transfers))
		return;
	if (habits->seen_ns && transfers != habits->transfers)
		habits_note_call(thread);
	habits->transfers = transfers;
}

void habits_note_running(WatchedThread *thread, const Schedstat *schedstat, const TaskStat *stat)
{
	const Sampler *sampler = thread->process->sampler;
	Habits *habits = &thread->habits;
	habits->made_call -= habits->made_call > 0;
	habits->had_poor_tick -= habits->had_poor_tick > 0;
	uint64_t faults = stat->page_faults - habits->page_faults;
	habits->faults_often = faults > (uint64_t)(sampler->shot_ns - habits->seen_ns) / SELDOM_NS;
	habits->page_faults = stat->page_faults;
	bool could_tick = sampler->tickers.sight == TICKS_SEE_ALL &&
			  sampler->options->method == METHOD_PAUSE &&
			  !thread->process->program.runs_scripts;
	if (could_tick && habits->made_call <= 1)
		count_transfers(thread);
	habits->seen_ns = sampler->shot_ns;
	weigh_queueing(habits, schedstat);
}

uint32_t habits_count_waits(WatchedThread *thread)
{
	Habits *habits = &thread->habits;
	int64_t shot_ns = thread->process->sampler->shot_ns;
	if (!habits->has_waited || shot_ns - habits->waits_counted_ns < WAITS_LIFETIME_NS ||
	    thread_is_held(thread))
		return 0;
	habits->waits_counted_ns = shot_ns;
	uint64_t switches;
	/* The kernel counts each of our stops as a wait. */
	return task_read_status(&thread->task, "voluntary_ctxt_switches", 10, &switches)
		       ? (uint32_t)(switches - thread->pausing.stops)
		       : 0;
}

void habits_note_call(WatchedThread *thread)
{
	thread->habits.made_call = LOOKS_REMEMBERED;
}

void habits_note_poor_tick(WatchedThread *thread)
{
	thread->habits.had_poor_tick = LOOKS_REMEMBERED;
}

bool habits_ran_at_last_look(const Habits *habits)
{
	return habits->recent_looks & 1;
}

bool habits_never_waits(const Habits *habits)
{
	return !habits->recent_waits;
}

bool habits_always_runs(const Habits *habits)
{
	return habits->recent_looks == UINT8_MAX;
}

bool habits_only_computes(const Habits *habits)
{
	return habits_always_runs(habits) && !habits->faults_often && !habits->made_call;
}

bool habits_queues(const Habits *habits)
{
	return habits->queued_ns > habits->wanted_cpu_ns / NOTABLE_QUEUEING_ONE_PART_IN;
}

bool habits_queues_after_waits(const Habits *habits)
{
	return habits_queues(habits) && !habits_never_waits(habits);
}
