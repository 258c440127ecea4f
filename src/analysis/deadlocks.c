#include "analysis/deadlocks.h"

#include "analysis/keyed.h"

/* How a thread was waiting when it was last seen. */
typedef struct FinalWait {
	const Sample *last;
	uint64_t since; /* the first shot of that wait */
	bool kept_still; /* through two shots of it, which rules out a loop that comes back here */
	struct FinalWait *next; /* of the one thread that could end it, if there is one */
	uint32_t visit;
} FinalWait;

/* A signal handler splits a wait into several rows, and so does learning more of its party. */
static bool continues(const Sample *earlier, const Sample *later)
{
	return earlier && earlier->awaited && later->awaited &&
	       earlier->resource == later->resource &&
	       earlier->awaited->pid == later->awaited->pid &&
	       earlier->awaited->tid == later->awaited->tid;
}

/* The next party that is in the run, if nobody else can end any wait on the way there. */
static const Party *decisive_insider(const Party *party)
{
	for (int i = 0; i < MAX_CHAIN && is_outsider(party) && party->is_decisive; i++)
		party = party->awaited;
	return party && party->is_decisive && !is_outsider(party) ? party : NULL;
}

static void find_final_waits(const Profile *profile, FinalWait *waits)
{
	g_autoptr(KeyedRows) last_with_id = keyed_rows_new(sizeof(FinalWait *));
	for_each_sample (sample, profile) {
		FinalWait *wait = &waits[sample->thread->id];
		if (!wait->last)
			*(FinalWait **)keyed_row(last_with_id, KEY(sample->thread->process->run,
								   sample->thread->tid)) = wait;
		else if (sample->stack->end == END_MISSED && wait->last->stack->end != END_MISSED)
			continue; /* it may be that it was being killed */
		if (!continues(wait->last, sample) || end_shot(wait->last) < sample->shot)
			*wait = (FinalWait){ .since = sample->shot };
		wait->last = sample;
		wait->kept_still |= sample->count > 1 && decisive_insider(sample->awaited);
	}
	for_each (ProfileThread, thread, profile->threads) {
		FinalWait *wait = &waits[thread->id];
		const Party *party = wait->last ? decisive_insider(wait->last->awaited) : NULL;
		FinalWait **next = party ? keyed_row_if_any(last_with_id,
							    KEY(thread->process->run, party->tid))
					 : NULL;
		wait->next = next ? *next : NULL;
	}
}

static void cycle_free(void *cycle)
{
	g_ptr_array_unref(((WaitCycle *)cycle)->steps);
	g_free(cycle);
}

static void add_steps(GPtrArray *steps, const Sample *sample)
{
	CycleStep step = {
		sample,		  NULL,		  sample->thread->process->pid, sample->thread->tid,
		sample->resource, sample->awaited
	};
	g_ptr_array_add(steps, g_memdup2(&step, sizeof step));
	for (const Party *party = sample->awaited; is_outsider(party); party = party->awaited) {
		step = (CycleStep){ NULL,	party,		 party->pid,
				    party->tid, party->resource, party->awaited };
		g_ptr_array_add(steps, g_memdup2(&step, sizeof step));
	}
}

/* The threads of one shot are read one after another, so a shot can show a cycle that never
 * existed. Two shots between which none of them ran cannot, and nor can a core. */
static void add_cycle(GPtrArray *cycles, const FinalWait *first, bool is_core)
{
	WaitCycle *cycle = g_new0(WaitCycle, 1);
	cycle->steps = g_ptr_array_new_with_free_func(g_free);
	uint64_t start = 0, end = UINT64_MAX;
	bool kept_still = true;
	const FinalWait *wait = first;
	do {
		add_steps(cycle->steps, wait->last);
		start = MAX(start, wait->since);
		end = MIN(end, end_shot(wait->last));
		kept_still &= wait->kept_still;
		wait = wait->next;
	} while (wait != first);

	if (end <= start) {
		cycle_free(cycle);
		return;
	}
	cycle->shots = end - start;
	cycle->is_deadlock = is_core || (kept_still && cycle->shots > 1);
	g_ptr_array_add(cycles, cycle);
}

GPtrArray *find_wait_cycles(const Profile *profile)
{
	g_autofree FinalWait *waits = g_new0(FinalWait, profile->threads->len);
	find_final_waits(profile, waits);
	GPtrArray *cycles = g_ptr_array_new_with_free_func(cycle_free);
	for (uint32_t visit = 1; visit <= profile->threads->len; visit++) {
		FinalWait *wait = &waits[visit - 1];
		for (; wait->next && !wait->visit; wait = wait->next)
			wait->visit = visit;
		if (wait->next && wait->visit == visit)
			add_cycle(cycles, wait, is_of_core(&profile->summary));
	}
	return cycles;
}
