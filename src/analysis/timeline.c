#include "analysis/timeline.h"

/* A thread that has an id from this shot on. The process is no part of it, since a lock may be
 * shared between processes. */
typedef struct {
	uint32_t run;
	int tid;
	uint64_t shot;
	const ProfileThread *thread;
} IdOwner;

struct Timelines {
	GPtrArray *by_thread; /* of GPtrArray */
	GArray *owners; /* of IdOwner, in order */
};

static int by_id(const IdOwner *a, const IdOwner *b)
{
	return COMPARE(a->run, b->run) ?: COMPARE(a->tid, b->tid);
}

static int by_id_and_shot(const void *first, const void *second)
{
	const IdOwner *a = first, *b = second;
	return by_id(a, b) ?: COMPARE(a->shot, b->shot);
}

Timelines *timelines_new(const Profile *profile)
{
	Timelines *timelines = g_new(Timelines, 1);
	timelines->by_thread = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	for (guint i = 0; i < profile->threads->len; i++)
		g_ptr_array_add(timelines->by_thread, g_ptr_array_new());
	for_each_sample (sample, profile)
		g_ptr_array_add(timelines->by_thread->pdata[sample->thread->id], sample);
	timelines->owners = g_array_new(FALSE, FALSE, sizeof(IdOwner));
	for_each (ProfileThread, thread, profile->threads) {
		const Sample *first = row_from_shot(timeline_of(timelines, thread), 0);
		IdOwner owner = { thread->process->run, thread->tid,
				  first ? first->shot : UINT64_MAX, thread };
		g_array_append_val(timelines->owners, owner);
	}
	g_array_sort(timelines->owners, by_id_and_shot);
	return timelines;
}

void timelines_free(Timelines *timelines)
{
	if (!timelines)
		return;
	g_ptr_array_unref(timelines->by_thread);
	g_array_unref(timelines->owners);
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
	const IdOwner *owners = (const IdOwner *)timelines->owners->data;
	IdOwner wanted = { waiter->thread->process->run, waiter->holder_tid, end_shot(waiter) };
	guint later = 0, count = timelines->owners->len;
	for (guint high = count; later < high;) {
		guint middle = later + (high - later) / 2;
		if (by_id_and_shot(&owners[middle], &wanted) < 0)
			later = middle + 1;
		else
			high = middle;
	}
	/* The last that had appeared by then, or else the first that did. */
	if (later > 0 && by_id(&owners[later - 1], &wanted) == 0)
		return owners[later - 1].thread;
	return later < count && by_id(&owners[later], &wanted) == 0 ? owners[later].thread : NULL;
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
