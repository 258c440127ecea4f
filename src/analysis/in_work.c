#include "analysis/in_work.h"

#include "analysis/keyed.h"
#include "analysis/stack_groups.h"

/* Each is compared with each, so only the commonest are. */
enum { MOST_WAITS = 128 };
/* By how many calls a wait must be deeper, if it is of another kind or role. */
enum { FAR_DEEPER = 5 };
enum { DEEPEST_TURN = 3, LEAST_WORK = 3 };
/* Of the shots, for a wait to be where workers rest; of the running samples, for a branch to be
 * where they work. */
static const double USUAL_WAIT = 0.05, MUCH_WORK = 0.25;

typedef struct {
	const Sample *first;
	uint64_t samples;
	bool has_several_threads, brings_requests;
	uint64_t first_shot, last_shot; /* in which a row of it began */
} Waiting;

typedef struct {
	const Profile *profile;
	const Tier *tiers;
	KeyedRows *waits;
	KeyedRows *seen_in; /* of bool, by stack and pid */
	uint64_t *running; /* for each stack */
	uint64_t all_running;
} Study;

/* Where two stacks part: the indexes of two sites of one function. */
typedef struct {
	uint32_t a, b;
	bool is_found;
} Fork;

/* The next index towards the leaf that is not a runtime's or a shell's; or -1. */
static int64_t next_inward(const Stack *stack, const Tier *tiers, int64_t index)
{
	while (--index >= 0 && (tiers[stack->frames[index]->id] >= TIER_RUNTIME ||
				stack->frames[index]->language == LANGUAGE_SHELL))
		;
	return index;
}

/* Before Python 3.11, every class's run method is just "run". */
static bool are_in_one_function(const Frame *a, const Frame *b)
{
	return a->function == b->function && (!is_script_frame(a) || !g_strcmp0(a->file, b->file));
}

/* Threads that part at one site were started in different roles, through a pointer. */
static Fork find_fork(const Stack *a, const Stack *b, const Tier *tiers)
{
	int64_t i = a->depth, j = b->depth;
	do {
		i = next_inward(a, tiers, i);
		j = next_inward(b, tiers, j);
	} while (i >= 0 && j >= 0 && frames_read_alike(a->frames[i], b->frames[j]));
	bool is_found = i >= 0 && j >= 0 && a->end == END_ROOT && b->end == END_ROOT &&
			are_in_one_function(a->frames[i], b->frames[j]);
	return (Fork){ i, j, is_found };
}

/* A library's layers of inlined code say nothing of depth. */
static int depth_beneath(const Stack *stack, const Tier *tiers, int64_t index)
{
	int depth = 0;
	while ((index = next_inward(stack, tiers, index)) >= 0)
		depth += !stack->frames[index]->inlined ||
			 tiers[stack->frames[index]->id] == TIER_OWN;
	return depth;
}

bool waits_its_turn(const Stack *waiter, const Stack *holder, const Tier *tiers)
{
	Fork fork = find_fork(waiter, holder, tiers);
	return fork.is_found && depth_beneath(waiter, tiers, fork.a) <= DEEPEST_TURN;
}

static bool has_function(const Stack *stack, uint32_t count, const char *function)
{
	for (uint32_t i = 0; i < count; i++)
		if (stack->frames[i]->function == function)
			return true;
	return false;
}

/* The running samples beneath this site of the wait, but for those in the wait's own functions. */
static uint64_t work_beneath(const Study *study, const Stack *wait, uint32_t index)
{
	uint64_t samples = 0;
	for_each (Stack, stack, study->profile->stacks) {
		const Frame *innermost = NULL;
		bool is_beneath = false;
		for (int64_t i = study->running[stack->id] ? stack->depth : 0;
		     (i = next_inward(stack, study->tiers, i)) >= 0;) {
			innermost = stack->frames[i];
			is_beneath |= frames_read_alike(innermost, wait->frames[index]);
		}
		if (is_beneath && !has_function(wait, index + 1, innermost->function))
			samples += study->running[stack->id];
	}
	return samples;
}

static bool is_seen_in(const Study *study, const Waiting *wait, int pid)
{
	return keyed_row_if_any(study->seen_in, KEY(WORD(wait->first->stack), pid));
}

/* Where a parent forks its children into their roles. */
static bool is_parents_function(const Study *study, const Waiting *wait, const char *function)
{
	for_each (Waiting, other, study->waits->rows)
		if (is_seen_in(study, other, wait->first->thread->process->ppid) &&
		    has_function(other->first->stack, other->first->stack->depth, function))
			return true;
	return false;
}

/* A thread that goes from one wait to another and never back is in no loop. */
static bool could_be_one_loop(const Waiting *wait, const Waiting *rest)
{
	return rest->brings_requests || rest->has_several_threads ||
	       rest->first->thread != wait->first->thread ||
	       (rest->first_shot < wait->last_shot && wait->first_shot < rest->last_shot);
}

/* All the blocks of a method have one name, so two lone threads in them need share no loop. */
static bool could_be_two_blocks(const Waiting *wait, const Waiting *rest, const Frame *fork)
{
	static const char *const anonymous[] = { "block *", "*<lambda>", "*::__ANON__", NULL };
	return matches_any(anonymous, fork->function) && !wait->has_several_threads &&
	       !rest->has_several_threads && wait->first->thread != rest->first->thread;
}

static bool is_inside_work(const Study *study, const Waiting *wait, const Waiting *rest)
{
	const Stack *stack = wait->first->stack, *resting = rest->first->stack;
	bool is_usual = rest->samples >= USUAL_WAIT * study->profile->summary.shots;
	Fork fork = find_fork(stack, resting, study->tiers);
	if (!fork.is_found || !(is_usual || rest->brings_requests) ||
	    !could_be_one_loop(wait, rest) ||
	    could_be_two_blocks(wait, rest, stack->frames[fork.a]))
		return false;
	bool is_one_process = is_seen_in(study, rest, wait->first->thread->process->pid);
	if (!is_one_process && is_parents_function(study, wait, stack->frames[fork.a]->function))
		return false;

	uint64_t work = work_beneath(study, stack, fork.a);
	uint64_t other_work = work_beneath(study, resting, fork.b);
	uint64_t most = MAX(work, other_work);
	if (most >= LEAST_WORK && most >= MUCH_WORK * study->all_running &&
	    most > 2 * MIN(work, other_work) && !rest->brings_requests)
		return work > other_work;
	bool are_alike = wait->first->wait == rest->first->wait &&
			 (is_one_process || (!wait->first->title && !rest->first->title));
	return depth_beneath(stack, study->tiers, fork.a) >=
	       depth_beneath(resting, study->tiers, fork.b) +
		       (are_alike || rest->brings_requests ? 1 : FAR_DEEPER);
}

static void add_wait(Study *study, const Sample *sample)
{
	Waiting *wait = keyed_row(study->waits, KEY(WORD(sample->stack)));
	if (!wait->first)
		*wait = (Waiting){ sample, .first_shot = sample->shot };
	wait->samples += sample->count;
	wait->last_shot = sample->shot;
	wait->has_several_threads |= sample->thread != wait->first->thread;
	wait->brings_requests |= brings_requests(sample->resource);
	keyed_row(study->seen_in, KEY(WORD(sample->stack), sample->thread->process->pid));
}

static int commonest_first(const void *left, const void *right)
{
	return COMPARE((*(Waiting *const *)right)->samples, (*(Waiting *const *)left)->samples);
}

bool *find_waits_inside_work(const Profile *profile, const Tier *tiers, const bool *could_be_idle)
{
	g_autoptr(KeyedRows) waits = keyed_rows_new(sizeof(Waiting));
	g_autoptr(KeyedRows) seen_in = keyed_rows_new(sizeof(bool));
	g_autofree uint64_t *running = g_new0(uint64_t, profile->stacks->len);
	Study study = { profile, tiers, waits, seen_in, running };
	for (guint i = 0; i < profile->samples->len; i++) {
		const Sample *sample = profile_sample(profile, i);
		if (could_be_idle[i])
			add_wait(&study, sample);
		if (sample->state == STATE_RUNNING) {
			running[sample->stack->id] += sample->count;
			study.all_running += sample->count;
		}
	}
	g_ptr_array_sort(waits->rows, commonest_first);
	g_ptr_array_set_size(waits->rows, MIN(waits->rows->len, MOST_WAITS));

	bool *inside = g_new0(bool, profile->stacks->len);
	for_each (Waiting, wait, waits->rows)
		for_each (Waiting, rest, waits->rows)
			if (!wait->brings_requests && !inside[wait->first->stack->id])
				inside[wait->first->stack->id] = is_inside_work(&study, wait, rest);
	return inside;
}
