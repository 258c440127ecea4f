#include "analysis/idle_tasks.h"

#include "analysis/keyed.h"
#include "analysis/own.h"
#include "analysis/task_waits.h"

/* Tasks that end within so many of their waits are pieces of work, not workers. */
enum { WAITS_IN_A_JOB = 5 };
enum { CROWD = 100 };
static const double NEARLY_ALL = 0.9;
static const double LITTLE_WORK = 0.1;
/* Of their mean number, at the end of the run */
static const double GROWN = 1.1;
/* In a shorter run, an unbroken wait is only a wait. */
enum { FEWEST_SHOTS = 5 };

bool is_crowd(const Profile *profile, uint64_t samples, uint64_t whole)
{
	return per_shot(profile, samples) >= CROWD && samples >= NEARLY_ALL * whole;
}

bool are_few_tasks(const Profile *profile, uint64_t samples)
{
	return per_shot(profile, samples) < LITTLE_WORK;
}

typedef struct {
	uint64_t samples, shots, departures, endings, in_last_shot;
} Totals;

typedef struct {
	Profile *profile;
	const Tier *tiers;
	Tier users; /* the best that any task has */
	KeyedRows *totals; /* by kind, by group, and by a group's stack */
} Judge;

static Totals *totals_of(const Judge *judge, const void *thing, const Stack *stack)
{
	return keyed_row(judge->totals, KEY(WORD(thing), WORD(stack)));
}

static Tier tier_of(const Judge *judge, const Frame *frame)
{
	return is_asyncio_frame(frame) ? TIER_RUNTIME : judge->tiers[frame->id];
}

static void study(Judge *judge, const GPtrArray *kinds, const GArray *counts)
{
	judge->users = TIER_LIBRARY;
	for_each (TaskKind, kind, kinds) {
		Totals *group = totals_of(judge, kind->sample.thread, NULL);
		group->departures += kind->history.departures;
		group->endings += kind->history.endings;
		for (uint32_t i = 0; i < kind->sample.stack->depth; i++)
			judge->users =
				MIN(judge->users, tier_of(judge, kind->sample.stack->frames[i]));
	}
	for (guint i = 0; i < counts->len; i++) {
		const TaskCount *count = &g_array_index(counts, TaskCount, i);
		const Sample *sample = &count->kind->sample;
		uint64_t samples = (uint64_t)count->count * count->tasks;
		totals_of(judge, count->kind, NULL)->shots += count->count;
		totals_of(judge, sample->thread, NULL)->samples += samples;
		Totals *at_stack = totals_of(judge, sample->thread, sample->stack);
		at_stack->samples += samples;
		if (count->shot + count->count == judge->profile->summary.shots)
			at_stack->in_last_shot += count->tasks;
	}
}

static bool is_users(const Judge *judge, const Frame *frame)
{
	return tier_of(judge, frame) <= judge->users;
}

/* The innermost of the user's frames, and how many those are. */
static uint32_t count_users_frames(const Judge *judge, const Stack *stack, uint32_t depth,
				   uint32_t *innermost)
{
	uint32_t count = 0;
	for (uint32_t i = depth; i-- > 0;)
		if (is_users(judge, stack->frames[i])) {
			*innermost = i;
			count++;
		}
	return count;
}

/* One that grows, and that none ever leaves, is a leak and no pool. */
static bool is_one_of_a_crowd(const Judge *judge, const Sample *sample)
{
	const Totals *here = totals_of(judge, sample->thread, sample->stack);
	const Totals *group = totals_of(judge, sample->thread, NULL);
	bool grows = (double)here->in_last_shot > GROWN * per_shot(judge->profile, here->samples);
	return is_crowd(judge->profile, here->samples, group->samples) &&
	       (!grows || group->departures);
}

static bool is_idle(const Judge *judge, const Sample *sample, uint32_t own_depth)
{
	const Stack *stack = sample->stack;
	if (sample->state != STATE_BLOCKED || stack->end != END_ROOT)
		return false;
	uint32_t innermost = 0;
	const Totals *group = totals_of(judge, sample->thread, NULL);
	bool is_job = group->endings && WAITS_IN_A_JOB * group->endings >= group->departures;
	/* A library's task is part of whatever the user's code that awaits it is doing. */
	uint32_t depth =
		count_users_frames(judge, stack, own_depth, &innermost) ? own_depth : stack->depth;
	uint32_t frames = count_users_frames(judge, stack, depth, &innermost);
	if (!frames)
		return sample->wait != WAIT_LOCK;
	/* A future of its own is how an asyncio program waits for ever. */
	bool rests = innermost ? awaits_work(stack->frames[innermost - 1]) : !group->departures;
	return rests && !is_held_up_task(sample) && !is_job &&
	       is_users(judge, task_root(stack, depth)) &&
	       (frames == 1 || is_one_of_a_crowd(judge, sample));
}

/* All of them if none ever left, as in a leak. */
static uint32_t count_unbroken(const Judge *judge, const TaskCount *count)
{
	const TaskKind *kind = count->kind;
	uint32_t shots = judge->profile->summary.shots;
	if (kind->sample.idle || kind->sample.state != STATE_BLOCKED || shots < FEWEST_SHOTS ||
	    2 * totals_of(judge, kind, NULL)->shots < shots)
		return 0;
	return kind->history.departures ? MIN(kind->history.unbroken, count->tasks) : count->tasks;
}

static void add_rows(const Judge *judge, const TaskCount *count)
{
	Sample sample = count->kind->sample;
	sample.shot = count->shot;
	sample.count = count->count;
	sample.time = count->time;
	uint32_t unbroken = count_unbroken(judge, count);
	sample.tasks = count->tasks - unbroken;
	if (sample.tasks)
		profile_add_sample(judge->profile, &sample);
	sample.tasks = unbroken;
	sample.is_unbroken = true;
	sample.idle = !is_held_up_task(&sample);
	if (sample.tasks)
		profile_add_sample(judge->profile, &sample);
}

static void rank_unbroken_if_alone(const Profile *tasks)
{
	uint64_t at_work = 0;
	for_each_sample (sample, tasks)
		at_work += sample->idle ? 0 : samples_in(sample);
	for_each_sample (sample, tasks)
		sample->idle &= !sample->is_unbroken || !are_few_tasks(tasks, at_work);
}

void add_waiting_tasks(Profile *profile, const GPtrArray *kinds, const GArray *counts)
{
	g_autofree Tier *tiers = judge_frames_by_path(profile);
	g_autoptr(KeyedRows) totals = keyed_rows_new(sizeof(Totals));
	Judge judge = { profile, tiers, .totals = totals };
	study(&judge, kinds, counts);
	const Profile *tasks = profile_of_tasks(profile);
	/* A goroutine can wait in a system call, as for signals. A task that does blocks its loop.
	 */
	for_each_sample (sample, tasks)
		sample->idle = !is_script_frame(sample->stack->frames[sample->stack->depth - 1]) &&
			       is_idle(&judge, sample, sample->stack->depth);
	for_each (TaskKind, kind, kinds) {
		explain_task_wait(&kind->sample);
		kind->sample.idle = is_idle(&judge, &kind->sample, kind->own_depth);
	}
	for (guint i = 0; i < counts->len; i++)
		if (!g_array_index(counts, TaskCount, i).kind->is_on_thread)
			add_rows(&judge, &g_array_index(counts, TaskCount, i));
	rank_unbroken_if_alone(tasks);
}
