#include "analysis/stall_work.h"

static int worst_thread_first(const void *left, const void *right)
{
	const StallWork *a = left, *b = right;
	return COMPARE(b->longest_seconds, a->longest_seconds)
		       ?: COMPARE(a->stall->thread->id, b->stall->thread->id)
				  ?: COMPARE(b->stall->seconds, a->stall->seconds);
}

GArray *find_stall_work(const Stalls *stalls, const Selection *selection, const Place *stack_places)
{
	const Profile *profile = selection->profile;
	g_autofree StallWork *works = g_new0(StallWork, stalls->all->len);
	g_autofree double *longest = g_new0(double, profile->threads->len);
	g_autoptr(KeyedRows) places = keyed_rows_new(sizeof(Place));
	for_each_sample (sample, profile) {
		int index = stalls->of_row[row_index(profile, sample)];
		if (index == NO_STALL ||
		    !(is_ranked(selection, sample) || is_left_idle(selection, sample)))
			continue;
		const Stall *stall = &g_array_index(stalls->all, Stall, index);
		longest[stall->thread->id] = MAX(longest[stall->thread->id], stall->seconds);
		const Place *place = count_at_place(places, index, &stack_places[sample->stack->id],
						    sample->count);
		if (place->samples > works[index].commonest.samples)
			works[index] = (StallWork){ stall, .commonest = *place, sample };
	}
	GArray *shown = g_array_new(FALSE, FALSE, sizeof(StallWork));
	for (StallWork *work = works; work && work < works + stalls->all->len; work++) {
		if (!work->stall)
			continue;
		work->longest_seconds = longest[work->stall->thread->id];
		g_array_append_val(shown, *work);
	}
	g_array_sort(shown, worst_thread_first);
	return shown;
}
