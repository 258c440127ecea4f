#include "analysis/leading_tasks.h"

#include "analysis/idle_tasks.h"
#include "analysis/rank.h"

/* A mean number of tasks */
static const double BUSY_LOOP = 0.8;

bool is_of_asyncio(const Stack *stack)
{
	return stack->frames[stack->depth - 1]->language == LANGUAGE_PYTHON;
}

/* A loop that is always busy has no time to wake its tasks, so their waits are its doing. */
static bool tasks_lead(const Selection *tasks, const Selection *threads)
{
	uint64_t parked = 0, in_loop = 0;
	for_each_sample (sample, tasks->profile) {
		if (sample->idle)
			continue;
		if (sample->state == STATE_BLOCKED && sample->reason)
			parked += samples_in(sample);
		else if (!sample->reason && is_of_asyncio(sample->stack))
			in_loop += samples_in(sample);
	}
	uint64_t running = threads->samples - threads->waiting_samples;
	return !are_few_tasks(tasks->profile, parked) && 2 * parked >= running &&
	       per_shot(tasks->profile, in_loop) < BUSY_LOOP;
}

bool are_tasks_first(const Selection *threads, const View *view)
{
	const Profile *profile = threads->profile;
	bool is_dump = view->stacks && profile->summary.shots == 1;
	if (!profile->task_samples->len || view->tasks || view->by != RANK_BY_SITE || view->cpu ||
	    view->stalls || view->thread_glob || count_splits(&view->values) ||
	    (profile->summary.splits && *profile->summary.splits) ||
	    (!is_dump && (view->idle || view->stacks)))
		return false;
	View of_tasks = *view;
	of_tasks.tasks = true;
	g_autoptr(Selection) tasks = select_samples(profile, &of_tasks);
	return is_dump || tasks_lead(tasks, threads);
}

const ProfileThread *find_crowd(const Selection *tasks)
{
	g_autoptr(Ranking) groups = rank(tasks, RANK_BY_THREAD);
	const RankedRow *first = groups->rows->len ? groups->rows->pdata[0] : NULL;
	return first && is_crowd(tasks->profile, first->samples, tasks->samples) &&
			       !are_few_tasks(tasks->profile, tasks->samples - first->samples)
		       ? first->thread
		       : NULL;
}
