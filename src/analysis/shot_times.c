#include "analysis/shot_times.h"

static int earlier_first(const void *left, const void *right)
{
	const TimedShot *a = left, *b = right;
	return COMPARE(a->shot, b->shot) ?: COMPARE(a->time, b->time);
}

static void add_timed_shot(GArray *timed, uint64_t shot, double time)
{
	g_array_append_vals(timed, &(TimedShot){ shot, MAX(time, 0) }, 1);
}

GArray *find_timed_shots(const Profile *profile)
{
	profile = profile->whole ?: profile;
	GArray *timed = g_array_new(FALSE, FALSE, sizeof(TimedShot));
	if (!profile->samples->len || profile_sample(profile, 0)->shot > 0)
		add_timed_shot(timed, 0, 0);
	for_each_sample (sample, profile) {
		add_timed_shot(timed, sample->shot, sample->time);
		if (sample->count > 1 && sample->last_time > sample->time)
			add_timed_shot(timed, end_shot(sample) - 1, sample->last_time);
	}
	add_timed_shot(timed, MAX(profile->summary.shots, 1), profile->summary.wall_seconds);
	g_array_sort(timed, earlier_first);

	TimedShot *all = (TimedShot *)timed->data;
	guint last = 0;
	for (guint i = 1; i < timed->len; i++)
		if (all[i].shot > all[last].shot) {
			all[last + 1] =
				(TimedShot){ all[i].shot, MAX(all[i].time, all[last].time) };
			last++;
		}
	return g_array_set_size(timed, last + 1);
}

double time_of_shot(const GArray *timed_shots, uint64_t shot)
{
	const TimedShot *before = (TimedShot *)timed_shots->data;
	const TimedShot *after = before + timed_shots->len - 1;
	while (after - before > 1) {
		const TimedShot *middle = before + (after - before) / 2;
		if (middle->shot <= shot)
			before = middle;
		else
			after = middle;
	}
	return before->time + (after->time - before->time) * (double)(shot - before->shot) /
				      (double)(after->shot - before->shot);
}
