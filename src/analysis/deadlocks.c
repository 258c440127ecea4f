#include "analysis/locks.h"

#include "analysis/timeline.h"

/* How a thread was waiting when it was last seen. */
typedef struct {
	const Sample *last; /* NULL unless it waited, with no time limit, for a known holder */
	const ProfileThread *holder;
	uint64_t since; /* the first shot of that wait */
	bool kept_still; /* through two shots of it, which rules out a loop that comes back here */
	uint32_t visit;
} Wait;

static bool continues(const Sample *earlier, const Sample *later)
{
	return earlier->wait == WAIT_LOCK && earlier->waiting_on == later->waiting_on &&
	       earlier->holder_tid == later->holder_tid;
}

static Wait final_wait(const Timelines *timelines, const ProfileThread *thread)
{
	const GPtrArray *timeline = timeline_of(timelines, thread);
	Sample *const *rows = (Sample **)timeline->pdata;
	guint count = timeline->len;
	if (count && rows[count - 1]->stack->end == END_MISSED)
		count--; /* it was being killed */
	if (!count || rows[count - 1]->wait != WAIT_LOCK)
		return (Wait){ 0 };
	const ProfileThread *holder = holder_of(timelines, rows[count - 1]);
	if (!holder)
		return (Wait){ 0 };

	/* A signal handler splits a wait into several rows. */
	Wait wait = { rows[count - 1], holder };
	for (; count > 0 && continues(rows[count - 1], wait.last); count--) {
		wait.since = rows[count - 1]->shot;
		wait.kept_still |= rows[count - 1]->count > 1;
	}
	return wait;
}

static void cycle_free(void *cycle)
{
	g_ptr_array_unref(((LockCycle *)cycle)->waiters);
	g_free(cycle);
}

/* The threads of one shot are read one after another, so a shot can show a cycle that never
 * existed. Two shots between which none of them ran cannot. */
static void add_cycle(GPtrArray *cycles, const Wait *waits, const Wait *first)
{
	LockCycle *cycle = g_new0(LockCycle, 1);
	cycle->waiters = g_ptr_array_new();
	uint64_t start = 0, end = UINT64_MAX;
	bool kept_still = true;
	const Wait *wait = first;
	do {
		g_ptr_array_add(cycle->waiters, (void *)wait->last);
		start = MAX(start, wait->since);
		end = MIN(end, end_shot(wait->last));
		kept_still &= wait->kept_still;
		wait = &waits[wait->holder->id];
	} while (wait != first);

	if (end <= start) {
		cycle_free(cycle);
		return;
	}
	cycle->shots = end - start;
	cycle->is_deadlock = kept_still && cycle->shots > 1;
	g_ptr_array_add(cycles, cycle);
}

GPtrArray *find_lock_cycles(const Profile *profile)
{
	g_autoptr(Timelines) timelines = timelines_new(profile);
	g_autofree Wait *waits = g_new0(Wait, profile->threads->len);
	for_each (ProfileThread, thread, profile->threads)
		waits[thread->id] = final_wait(timelines, thread);

	GPtrArray *cycles = g_ptr_array_new_with_free_func(cycle_free);
	for (uint32_t visit = 1; visit <= profile->threads->len; visit++) {
		Wait *wait = &waits[visit - 1];
		for (; wait->last && !wait->visit; wait = &waits[wait->holder->id])
			wait->visit = visit;
		if (wait->last && wait->visit == visit)
			add_cycle(cycles, waits, wait);
	}
	return cycles;
}
