#include "analysis/locks.h"

#include "analysis/moments.h"

typedef struct {
	ContendedLock lock;
	uint64_t waited_before, held_before; /* the shots after those that were last counted */
} LockTally;

/* A holder counts once a shot, however many wait. */
static void count_holder(LockTally *tally, Moments *moments, const Sample *waiter,
			 const Place *places, KeyedRows *holder_places)
{
	Chain chain = { waiter };
	if (tally->held_before > moments->shot || !chain_next(&chain, moments) || !chain.row)
		return;
	tally->held_before = moments->shot + 1;
	const Place *place = count_at_place(holder_places, WORD(tally),
					    &places[chain.row->stack->id], moments->weight);
	if (place->samples > tally->lock.holder.samples)
		tally->lock.holder = *place;
}

static int most_waited_for_first(const void *left, const void *right)
{
	return COMPARE((*(ContendedLock *const *)right)->waiting_samples,
		       (*(ContendedLock *const *)left)->waiting_samples);
}

KeyedRows *find_contended_locks(const Selection *selection, const Place *places)
{
	g_autoptr(Moments) moments = moments_new(selection->profile);
	g_autoptr(KeyedRows) holder_places = keyed_rows_new(sizeof(Place));
	KeyedRows *locks = keyed_rows_new(sizeof(LockTally));
	while (moments_next(moments))
		for_each (Sample, waiter, moments->waiters) {
			if (waiter->awaited->role != PARTY_HOLDER || !waiter->resource ||
			    !is_ranked(selection, waiter))
				continue;
			LockTally *tally = keyed_row(locks, KEY(WORD(waiter->resource)));
			tally->lock.resource = waiter->resource;
			tally->lock.waiting_samples += moments->weight;
			tally->lock.shots +=
				tally->waited_before > moments->shot ? 0 : moments->weight;
			tally->waited_before = moments->shot + 1;
			count_holder(tally, moments, waiter, places, holder_places);
		}
	g_ptr_array_sort(locks->rows, most_waited_for_first);
	return locks;
}
