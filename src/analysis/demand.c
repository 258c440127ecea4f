#include "analysis/demand.h"

#include "analysis/in_work.h"
#include "analysis/moments.h"

/* For each row, in how many of its shots. One shot of a long row proves nothing, as the wait may
 * have ended in the middle of that shot. */
typedef struct {
	uint32_t needed, needed_before; /* the shot after that in which it last was */
	uint32_t awaiting_turn;
} Demand;

static void note_need(Demand *demands, const Moments *moments, const Sample *row)
{
	Demand *demand = &demands[row_index(moments->profile, row)];
	demand->needed += demand->needed_before > moments->shot ? 0 : moments->weight;
	demand->needed_before = moments->shot + 1;
}

/* Of a process with no thread at work, the one that holds the waiter up is likely a sleeper. */
static void need_sleepers(Demand *demands, Moments *moments, int pid)
{
	const GPtrArray *rows = moment_rows_of(moments, pid);
	for (guint i = 0; rows && i < rows->len; i++)
		if (((Sample *)rows->pdata[i])->wait == WAIT_SLEEP)
			note_need(demands, moments, rows->pdata[i]);
}

static void follow_waiter(Demand *demands, Moments *moments, const Sample *waiter,
			  const Tier *tiers)
{
	for (Chain chain = { waiter }; chain_next(&chain, moments);) {
		const Party *party = chain.party;
		if (chain.length == 1 && party->role == PARTY_HOLDER && chain.row &&
		    brings_requests(chain.row->resource) &&
		    waits_its_turn(waiter->stack, chain.row->stack, tiers)) {
			demands[row_index(moments->profile, waiter)].awaiting_turn +=
				moments->weight;
			return;
		}
		if (chain.row)
			note_need(demands, moments, chain.row);
		else if (!is_outsider(party) && !party->tid &&
			 party->pid != waiter->thread->process->pid)
			need_sleepers(demands, moments, party->pid);
	}
}

/* One that cannot get rid of its output has work in hand, though it leaves the blame to others. */
static bool has_work(const Sample *sample)
{
	return !sample->idle || (sample->resource && sample->resource->is_for_writing);
}

void follow_demand(Profile *profile, const Tier *tiers)
{
	g_autofree Demand *demands = g_new0(Demand, profile->samples->len);
	g_autoptr(Moments) moments = moments_new(profile);
	while (moments_next(moments))
		for_each (Sample, waiter, moments->waiters)
			if (has_work(waiter))
				follow_waiter(demands, moments, waiter, tiers);
	for_each_sample (row, profile) {
		const Demand *demand = &demands[row_index(profile, row)];
		row->idle |= demand->awaiting_turn > row->count / 2;
		row->idle &= demand->needed <= row->count / 2;
	}
}
