#include "profile/cut.h"

#include <math.h>

struct Excerpt {
	Period period;
	Profile cut, of_tasks; /* of which only the three arrays of the first are its own */
};

typedef struct {
	double shot, time;
} KnownShot;

static void narrow(KnownShot known, double time, KnownShot *before, KnownShot *after)
{
	if (known.time < time && known.shot > before->shot)
		*before = known;
	if (known.time >= time && known.shot < after->shot)
		*after = known;
}

/* Only the first and last shots of a row have times. Those between differ in nothing else. */
static uint32_t count_shots_before(const Profile *profile, double time)
{
	const Summary *summary = &profile->summary;
	if (time <= 0 || time >= summary->wall_seconds)
		return time <= 0 ? 0 : summary->shots;
	KnownShot before = { -1, 0 }, after = { summary->shots, summary->wall_seconds };
	for_each_sample (sample, profile) {
		narrow((KnownShot){ sample->shot, sample->time }, time, &before, &after);
		if (sample->last_time > sample->time)
			narrow((KnownShot){ (double)end_shot(sample) - 1, sample->last_time }, time,
			       &before, &after);
	}
	double share = (time - before.time) / (after.time - before.time);
	double shot = ceil(before.shot + share * (after.shot - before.shot));
	return (uint32_t)CLAMP(shot, 0, summary->shots);
}

static void cut_rows(GArray *rows, uint32_t first, uint32_t end, Period period)
{
	guint kept = 0;
	for (guint i = 0; i < rows->len; i++) {
		Sample row = g_array_index(rows, Sample, i);
		uint64_t start = MAX(row.shot, first), stop = MIN(end_shot(&row), end);
		if (start >= stop)
			continue;
		row.shot = start - first;
		row.count = stop - start;
		row.time = CLAMP(row.time, period.from, period.to) - period.from;
		row.last_time = row.count > 1
					? CLAMP(row.last_time, period.from, period.to) - period.from
					: 0;
		g_array_index(rows, Sample, kept++) = row;
	}
	g_array_set_size(rows, kept);
}

static void scale_if_known(double *number, double factor)
{
	if (*number > 0)
		*number *= factor;
}

static void cut_summary(Profile *profile, uint32_t shots, Period period)
{
	Summary *summary = &profile->summary;
	double seconds = period.to - period.from;
	double of_shots = (double)shots / MAX(summary->shots, 1);
	double of_time = summary->wall_seconds > 0 ? seconds / summary->wall_seconds : 0;
	scale_if_known(&summary->independent_shots, of_shots);
	scale_if_known(&summary->cpu_seconds, of_time);
	scale_if_known(&summary->runnable_seconds, of_time);
	scale_if_known(&summary->unseen_running_seconds, of_time);
	/* All of it may have fallen here, but no more than the shots leave room for. */
	if (summary->unseen_seconds > 0)
		summary->unseen_seconds = CLAMP(
			seconds - of_shots * (summary->wall_seconds - summary->unseen_seconds),
			summary->unseen_seconds * of_time, summary->unseen_seconds);
	summary->pauses = (uint64_t)ceil((double)summary->pauses * of_shots);
	summary->ticks = (uint64_t)ceil((double)summary->ticks * of_shots);
	summary->shots = shots;
	summary->wall_seconds = seconds;
	summary->is_cut = true;
	summary->cut_seconds += period.from;
	summary->share_of_turns *= of_time;
	if (goes_by_clock(summary))
		profile_set_start(profile, summary->start_time + period.from);
}

static void cut_samples(Profile *profile, Period period)
{
	if (period.from <= 0 && period.to >= profile->summary.wall_seconds)
		return;
	uint32_t first = count_shots_before(profile, period.from);
	uint32_t end = MAX(count_shots_before(profile, period.to), first);
	cut_rows(profile->samples, first, end, period);
	cut_rows(profile->task_samples, first, end, period);
	for (guint i = 0; i < profile->windows->len; i++)
		g_array_index(profile->windows, Window, i).start -= period.from;
	cut_summary(profile, end - first, period);
}

void profile_cut(Profile *profile, Period period)
{
	cut_samples(profile, period);
	for_each (ProfileThread, thread, profile->threads)
		thread->turns =
			(uint64_t)ceil((double)thread->turns * profile->summary.share_of_turns);
	profile->summary.share_of_turns = 1;
}

struct Excerpt *excerpt_new(void)
{
	return g_new0(struct Excerpt, 1);
}

static void excerpt_clear(struct Excerpt *excerpt)
{
	g_clear_pointer(&excerpt->cut.samples, g_array_unref);
	g_clear_pointer(&excerpt->cut.task_samples, g_array_unref);
	g_clear_pointer(&excerpt->cut.windows, g_array_unref);
}

void excerpt_free(struct Excerpt *excerpt)
{
	excerpt_clear(excerpt);
	g_free(excerpt);
}

const Profile *profile_during(const Profile *profile, Period period)
{
	struct Excerpt *excerpt = profile->excerpt;
	if (!excerpt) /* it is one already */
		return profile;
	Profile *cut = &excerpt->cut;
	if (!cut->samples || excerpt->period.from != period.from ||
	    excerpt->period.to != period.to) {
		excerpt_clear(excerpt);
		excerpt->period = period;
		*cut = *profile;
		cut->excerpt = NULL;
		cut->of_tasks = &excerpt->of_tasks;
		cut->samples = g_array_copy(profile->samples);
		cut->task_samples = g_array_copy(profile->task_samples);
		cut->windows = g_array_copy(profile->windows);
		cut_samples(cut, period);
	}
	/* Secrets may have been shown or masked since. */
	cut->summary.command = profile->summary.command;
	return cut;
}
