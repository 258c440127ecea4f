#include "analysis/locks.h"

#include "analysis/timeline.h"

typedef struct {
	ContendedLock lock;
	uint64_t covered; /* for cover_shots */
	uint64_t holder_covered;
} LockTally;

/* Counts where the holder was, in those of the waiter's shots that no other waiter has told of. */
static void follow_holder(LockTally *tally, const Sample *waiter, const GPtrArray *timeline,
			  const Place *places, KeyedRows *holder_places)
{
	uint64_t shot = MAX(waiter->shot, tally->holder_covered), end = end_shot(waiter);
	for (const Sample *row;
	     shot < end && (row = row_from_shot(timeline, shot)) && row->shot < end;
	     shot = end_shot(row)) {
		/* The lock changed hands during the shot, and its old holder is back in the queue.
		 */
		if (waits_for_lock(row) && row->waiting_on == waiter->waiting_on &&
		    row->holder_tid != row->thread->tid)
			continue;
		tally->holder_covered = MIN(end, end_shot(row));
		const Place *place =
			count_at_place(holder_places, WORD(tally), &places[row->stack->id],
				       tally->holder_covered - MAX(shot, row->shot));
		if (place->samples > tally->lock.holder.samples)
			tally->lock.holder = *place;
	}
}

static int most_waited_for_first(const void *left, const void *right)
{
	return COMPARE((*(ContendedLock *const *)right)->waiting_samples,
		       (*(ContendedLock *const *)left)->waiting_samples);
}

KeyedRows *find_contended_locks(const Selection *selection, const Place *places)
{
	g_autoptr(Timelines) timelines = timelines_new(selection->profile);
	g_autoptr(KeyedRows) holder_places = keyed_rows_new(sizeof(Place));
	KeyedRows *locks = keyed_rows_new(sizeof(LockTally));
	for_each_sample (sample, selection->profile) {
		if (!waits_for_lock(sample) || !sample->waiting_on || !is_ranked(selection, sample))
			continue;
		LockTally *tally = keyed_row(locks, KEY(WORD(sample->waiting_on)));
		tally->lock.name = sample->waiting_on;
		tally->lock.waiting_samples += sample->count;
		tally->lock.shots += cover_shots(&tally->covered, sample);
		const ProfileThread *holder = holder_of(timelines, sample);
		if (holder)
			follow_holder(tally, sample, timeline_of(timelines, holder), places,
				      holder_places);
	}
	g_ptr_array_sort(locks->rows, most_waited_for_first);
	return locks;
}
