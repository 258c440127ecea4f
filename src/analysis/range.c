#include "analysis/range.h"

#include <math.h>

/* Samples for each stack taken. Below this, those that share one were only moments apart. */
#define NOTABLE_SHARING 2

Interval wilson_interval(double fraction, double draws)
{
	if (draws <= 0)
		return (Interval){ 0, 1 };
	const double z = 1.959964;
	double spread = z * z / draws;
	double centre = (fraction + spread / 2) / (1 + spread);
	double half = sqrt(spread * (fraction * (1 - fraction) + spread / 4)) / (1 + spread);
	return (Interval){ CLAMP(centre - half, 0, fraction), CLAMP(centre + half, fraction, 1) };
}

/* How many others a running sample can share its stack with, on average: because the thread stood
 * waiting for a CPU, or because several shots came before it could be caught. */
static double most_sharers(const Profile *profile)
{
	const Summary *summary = &profile->summary;
	double running = 0, taken = (double)(summary->pauses + summary->ticks);
	for_each_sample (sample, profile)
		if (sample->state == STATE_RUNNING && !is_stackless(sample->stack))
			running += sample->count;
	double by_queueing =
		summary->cpu_seconds > 0 ? summary->runnable_seconds / summary->cpu_seconds : 0;
	double by_catching = taken && running >= NOTABLE_SHARING * taken ? running / taken - 1 : 0;
	return 2 * MAX(by_queueing, by_catching);
}

/* Such samples are really one draw. Equal stacks also follow each other in a tight loop, so their
 * streaks alone would say too much. */
static double samples_per_draw(const Selection *selection)
{
	const Profile *profile = selection->profile;
	double most = is_of_tasks(profile) ? 0 : most_sharers(profile);
	if (most <= 0)
		return 1;
	typedef struct {
		const Stack *stack;
		double length;
	} Streak;
	g_autofree Streak *streaks = g_new0(Streak, profile->threads->len);
	double pairs = 0;
	for_each_sample (sample, profile) {
		Streak *streak = &streaks[sample->thread->id];
		if (streak->stack != sample->stack)
			*streak = (Streak){ sample->stack };
		if (sample->state != STATE_RUNNING || !is_ranked(selection, sample))
			continue;
		pairs += sample->count * (2 * streak->length + sample->count - 1);
		streak->length += sample->count;
	}
	return 1 + MIN(pairs / (double)selection->samples, most);
}

double count_draws(const Selection *selection)
{
	const Summary *summary = &selection->profile->summary;
	if (!selection->samples)
		return 0;
	double shots = selection->shots;
	if (summary->independent_shots > 0)
		shots *= MIN(summary->independent_shots / summary->shots, 1);
	double draws = MIN(shots, (double)selection->samples / samples_per_draw(selection));
	/* So that the last digits of a saved run's numbers change nothing. */
	return round(draws * 1000) / 1000;
}

double unseen_share_of_run(const Summary *summary)
{
	return summary->unseen_seconds > 0 ? summary->unseen_seconds / MAX(summary->wall_seconds,
									   summary->unseen_seconds)
					   : 0;
}

double unseen_running_threads(const Summary *summary)
{
	return summary->unseen_running_seconds > 0 && summary->wall_seconds > 0
		       ? summary->unseen_running_seconds / summary->wall_seconds
		       : 0;
}

/* Those samples could all be the row's, or none; and they were either left out, or taken for
 * waiting. */
static Interval allow_for_unseen_running(const Selection *selection, Interval range)
{
	const Summary *summary = &selection->profile->summary;
	double added = share_of(selection, summary->shots) * unseen_running_threads(summary);
	double mistaken = MIN(added, share_of(selection, selection->waiting_samples));
	double whole = 1 + added - mistaken;
	return (Interval){ MAX(range.low - mistaken, 0) / whole,
			   MIN((range.high + added) / whole, 1) };
}

Interval range_of(const Selection *selection, uint64_t samples, bool is_of_code)
{
	uint64_t most =
		MIN(samples + (is_of_code ? selection->stackless_samples : 0), selection->samples);
	double low = wilson_interval(share_of(selection, samples), selection->draws).low;
	double high = wilson_interval(share_of(selection, most), selection->draws).high;
	Interval range = allow_for_unseen_running(selection, (Interval){ low, high });
	double unseen = unseen_share_of_run(&selection->profile->summary);
	return (Interval){ range.low * (1 - unseen),
			   MIN(range.high + unseen * (1 - range.high), 1) };
}
