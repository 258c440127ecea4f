#include "analysis/timeline.h"

#include "analysis/keyed.h"

struct Timelines {
	GPtrArray *by_thread; /* of GPtrArray */
	/* By run and tid, since a lock may be shared between processes; and by process too, since a
	 * tid may be reused. */
	KeyedRows *threads;
};

Timelines *timelines_new(const Profile *profile)
{
	Timelines *timelines = g_new(Timelines, 1);
	timelines->by_thread = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	timelines->threads = keyed_rows_new(sizeof(ProfileThread *));
	for_each (ProfileThread, thread, profile->threads) {
		g_ptr_array_add(timelines->by_thread, g_ptr_array_new());
		ProfileThread **row =
			keyed_row(timelines->threads, KEY(thread->process->run, thread->tid));
		*row = thread;
		row = keyed_row(timelines->threads,
				KEY(thread->process->run, thread->tid, WORD(thread->process)));
		*row = thread;
	}
	for_each_sample (sample, profile)
		g_ptr_array_add(timelines->by_thread->pdata[sample->thread->id], sample);
	return timelines;
}

void timelines_free(Timelines *timelines)
{
	if (!timelines)
		return;
	g_ptr_array_unref(timelines->by_thread);
	keyed_rows_free(timelines->threads);
	g_free(timelines);
}

const GPtrArray *timeline_of(const Timelines *timelines, const ProfileThread *thread)
{
	return timelines->by_thread->pdata[thread->id];
}

const ProfileThread *holder_of(const Timelines *timelines, const Sample *waiter)
{
	if (!waiter->holder_tid)
		return NULL;
	const ProfileProcess *process = waiter->thread->process;
	const ProfileThread **holder =
		keyed_row_if_any(timelines->threads,
				 KEY(process->run, waiter->holder_tid, WORD(process)))
			?: keyed_row_if_any(timelines->threads,
					    KEY(process->run, waiter->holder_tid));
	return holder ? *holder : NULL;
}

Sample *row_from_shot(const GPtrArray *timeline, uint64_t shot)
{
	guint low = 0, high = timeline->len;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (end_shot(timeline->pdata[middle]) <= shot)
			low = middle + 1;
		else
			high = middle;
	}
	return low < timeline->len ? timeline->pdata[low] : NULL;
}
