#include "record/sampler.h"

#define BIRTH_MEMORY_NS (100 * NS_PER_MS)
/* A scout's lead. With more, what is born after it would not be young at the shot. */
#define LEAST_LEAD_NS (50 * NS_PER_US)
#define MOST_LEAD_NS (650 * NS_PER_US)
/* Until we are asleep, and another thread has our CPU. */
#define HANDING_OVER_NS (30 * NS_PER_US)
/* Anything later is a hold-up, and says nothing about the next time. */
#define MOST_LATENESS_NS (100 * NS_PER_US)
#define LOW_VAIN_SHARE 0.55
#define HIGH_VAIN_SHARE 0.75
#define DEAR_SCOUTING_NS (250 * NS_PER_US)
#define REST_NS (2 * NS_PER_S)
#define YOUTH_NS (10 * NS_PER_MS)
enum { SCOUTS_TO_AVERAGE = 8, FINDS_TO_JUDGE = 32, MOST_HASTE = 3 };
/* More at once are a pool, and will stay. */
enum { FEW_NEWBORNS = 4 };
/* To list more would take a scout past its shot. */
enum { MOST_THREADS_TO_SCOUT = 64 };

static bool is_recent(const Sampler *sampler, int64_t birth_ns)
{
	return birth_ns && sampler->shot_ns - birth_ns < BIRTH_MEMORY_NS;
}

bool births_are_frequent(const Sampler *sampler)
{
	return is_recent(sampler, sampler->births.newest_ns);
}

int64_t births_scout_due_ns(const Sampler *sampler, int64_t shot_due_ns)
{
	const Births *births = &sampler->births;
	bool can_tick = sampler->tickers.sight && sampler->options->method != METHOD_PAUSE_ALL;
	if (!can_tick || has_windows(sampler->options) ||
	    !is_recent(sampler, births->worth_scouting_ns) ||
	    shot_due_ns < births->resting_until_ns || births->scouted_for_ns ||
	    sampler_is_tracing(sampler))
		return INT64_MAX;
	/* A CPU that we share comes back to us only once the other has had it as long. */
	int64_t turn_ns = births->scouting_ns * (MOST_HASTE - births->haste) / MOST_HASTE;
	return shot_due_ns - MIN(LEAST_LEAD_NS + births->scouting_ns + turn_ns, MOST_LEAD_NS);
}

/* An exec would undo all that a scout has prepared. */
static bool is_worth_scouting(const WatchedProcess *process)
{
	return is_recent(process->sampler, process->offspring.newest_ns) &&
	       !is_recent(process->sampler, process->offspring.exec_ns) &&
	       process->threads.all->len <= MOST_THREADS_TO_SCOUT;
}

/* Returns false if it is not worth it, or if the pid could belong to another process by now. */
static bool list_offspring(WatchedProcess *process)
{
	GPtrArray *threads = process->threads.all;
	guint known = threads->len;
	Schedstat unused;
	if (!is_worth_scouting(process) || !known ||
	    !task_read_schedstat(&((WatchedThread *)threads->pdata[0])->task, &unused))
		return false;
	find_new_threads(process);
	greet_newborns(process, process, known);
	for (guint i = 0; i < threads->len && process->sampler->follows_children; i++)
		watch_children_of(threads->pdata[i]);
	return true;
}

static void average_in(int64_t *average_ns, int64_t newest_ns)
{
	*average_ns += (newest_ns - *average_ns) / SCOUTS_TO_AVERAGE;
}

/* The lead must stay well short of a life. Where it cannot, a scout only slows the target. */
static void adjust_haste(Births *births)
{
	if (births->found < FINDS_TO_JUDGE)
		return;
	double vain_share = (double)births->found_in_vain / births->found;
	int step = (vain_share > HIGH_VAIN_SHARE) - (vain_share < LOW_VAIN_SHARE);
	births->haste = CLAMP(births->haste + step, 0, MOST_HASTE);
	if (step > 0 && births->scouting_ns > DEAR_SCOUTING_NS)
		births->resting_until_ns = births->since_ns + REST_NS;
	births->found = births->found_in_vain = 0;
}

void births_scout(Sampler *sampler, int64_t shot_due_ns)
{
	Births *births = &sampler->births;
	births->since_ns = now_ns();
	births->scouted_for_ns = shot_due_ns;
	adjust_haste(births);
	for (guint i = 0, known = sampler->processes->len; i < known; i++)
		list_offspring(sampler->processes->pdata[i]);
	if (births->newest_ns >= births->since_ns)
		average_in(&births->scouting_ns, MIN(now_ns() - births->since_ns, MOST_LEAD_NS));
}

void births_begin_shot(Sampler *sampler)
{
	Births *births = &sampler->births;
	births->shot_is_late = births->shot_waited_for_a_death = false;
	if (!births->scouted_for_ns) {
		births->since_ns = sampler->shot_ns;
		return;
	}
	int64_t lateness_ns = sampler->shot_ns - births->scouted_for_ns;
	births->shot_is_late = lateness_ns > MOST_LATENESS_NS;
	average_in(&births->lateness_ns, CLAMP(lateness_ns, 0, MOST_LATENESS_NS));
	births->scouted_for_ns = 0;
	for (guint i = 0, known = sampler->processes->len; i < known; i++) {
		WatchedProcess *process = sampler->processes->pdata[i];
		if (list_offspring(process))
			process->offspring.listed_in_shot_ns = sampler->shot_ns;
	}
}

bool offspring_were_listed(const WatchedProcess *process)
{
	return process->offspring.listed_in_shot_ns == process->sampler->shot_ns;
}

/* Returns when its tick should come, or 0 for at once, as when a shot has found it. */
static int64_t prepare_for_shot(WatchedThread *thread)
{
	Births *births = &thread->process->sampler->births;
	TaskStat stat;
	if (!births->scouted_for_ns || !thread_read_stat(thread, &stat))
		return 0;
	/* A tick is of no use without the maps, which end with the process. */
	if (!confirm_program(thread, &stat))
		walk_prepare(thread);
	/* One that has yet to run may still be queueing at the shot. */
	Schedstat schedstat;
	if (!thread_read_schedstat(thread, &schedstat) || !schedstat.times_scheduled)
		return 0;
	births->found++;
	/* A tick goes by CPU time, so on our own CPU it must come before we are back. */
	return births->scouted_for_ns +
	       (stat.cpu == sched_getcpu() ? -HANDING_OVER_NS : births->lateness_ns);
}

void greet_newborns(WatchedProcess *parent, WatchedProcess *process, guint first)
{
	GPtrArray *all = process->threads.all;
	if (first == all->len || !thread_is_newborn(all->pdata[first]))
		return;
	Births *births = &parent->sampler->births;
	parent->offspring.newest_ns = births->newest_ns = now_ns();
	if (process != parent && !process->program.mark.forked_without_exec)
		parent->offspring.exec_ns = births->newest_ns;
	if (is_worth_scouting(parent))
		births->worth_scouting_ns = births->newest_ns;
	for (guint i = first; i < all->len && all->len - first <= FEW_NEWBORNS; i++)
		tick_newborn(all->pdata[i], prepare_for_shot(all->pdata[i]));
}

bool thread_is_newborn(const WatchedThread *thread)
{
	const Sampler *sampler = thread->process->sampler;
	return sampler->recording->shots->len > 1 &&
	       thread->life.found_ns >= sampler->births.since_ns;
}

bool was_born_since_last_shot(const WatchedThread *thread, const Schedstat *first)
{
	if (!thread_is_newborn(thread))
		return false;
	const Recording *recording = thread->process->sampler->recording;
	int64_t last_shot_ns = shot_at(recording, recording->shots->len - 2)->time_ns;
	return (int64_t)(first->run_ns + first->runnable_ns) <=
	       thread->record->first_seen_ns - last_shot_ns;
}

bool thread_is_young(const WatchedThread *thread)
{
	const Sampler *sampler = thread->process->sampler;
	return thread_is_newborn(thread) ||
	       (thread->ticking.was_newborn && sampler->shot_ns - thread->life.found_ns < YOUTH_NS);
}

bool thread_awaits_shot(const WatchedThread *thread)
{
	return thread->process->sampler->births.scouted_for_ns && thread_is_newborn(thread);
}

bool judge_ended_newborn(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	/* Only just listed, but a child stays so until it is waited for. */
	if (thread->life.found_ns >= sampler->shot_ns)
		return thread->life.is_gone && thread->task.tid != thread->task.pid;
	if (!thread->ticking.aim_ns || !thread->ticking.is_due)
		return false;
	bool has_lived = ticker_has_ticked(thread->ticking.ticker);
	sampler->births.found_in_vain += !has_lived;
	sampler->births.shot_waited_for_a_death |= has_lived && sampler->births.shot_is_late;
	return has_lived;
}
