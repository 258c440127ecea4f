#include "analysis/task_samples.h"

#include <string.h>

#include "analysis/idle_tasks.h"
#include "analysis/keyed.h"

/* The outermost frame of some tasks, by which a thread is seen to run one of them. */
typedef struct {
	const TaskKind *any;
	bool callers_differ;
	const TaskCount *running; /* the latest */
} Root;

const Frame *task_root(const Stack *stack, uint32_t own_depth)
{
	static const char *const starters[] = { "runtime.goexit", "runtime.main", NULL };
	uint32_t index = own_depth - 1;
	while (index > 0 && g_strv_contains(starters, stack->frames[index]->function))
		index--;
	return stack->frames[index];
}

static Key root_key(const ProfileProcess *process, const Frame *frame)
{
	return KEY(process->id, WORD(frame->function), WORD(frame->file));
}

static Root *root_of(KeyedRows *roots, const TaskKind *kind)
{
	return keyed_row(roots, root_key(kind->sample.thread->process,
					 kind->sample.stack->frames[kind->own_depth - 1]));
}

static bool have_same_callers(const TaskKind *a, const TaskKind *b)
{
	const Stack *x = a->sample.stack, *y = b->sample.stack;
	uint32_t count = x->depth - a->own_depth;
	return count == y->depth - b->own_depth &&
	       !memcmp(x->frames + a->own_depth, y->frames + b->own_depth,
		       count * sizeof *x->frames);
}

static KeyedRows *find_roots(const GPtrArray *kinds, bool *has_tasks)
{
	KeyedRows *roots = keyed_rows_new(sizeof(Root));
	for_each (TaskKind, kind, kinds) {
		has_tasks[kind->sample.thread->process->id] = true;
		if (kind->sample.stack->end != END_ROOT)
			continue;
		Root *root = root_of(roots, kind);
		root->any = root->any ?: kind;
		root->callers_differ |= !have_same_callers(root->any, kind);
	}
	return roots;
}

/* The thread's frames from the root inwards, under the tasks that await that one. */
static const Stack *stack_from_root(Profile *profile, const Sample *sample, uint32_t depth,
				    const Root *root)
{
	const TaskCount *running = root->running;
	const TaskKind *kind = running && sample->shot < running->shot + running->count
				       ? running->kind
			       : root->callers_differ ? NULL
						      : root->any;
	uint32_t callers = kind ? kind->sample.stack->depth - kind->own_depth : 0;
	g_autofree const Frame **frames = g_new(const Frame *, depth + callers);
	memcpy(frames, sample->stack->frames, depth * sizeof *frames);
	if (callers)
		memcpy(frames + depth, kind->sample.stack->frames + kind->own_depth,
		       callers * sizeof *frames);
	return profile_add_stack(profile, frames, depth + callers, END_ROOT);
}

typedef struct {
	uint32_t depth; /* 0 if the stack has no task's root */
	const Root *root;
	bool is_known;
} Cut;

static const Cut *find_cut(KeyedRows *cuts, const KeyedRows *roots, const Sample *sample)
{
	const ProfileProcess *process = sample->thread->process;
	Cut *cut = keyed_row(cuts, KEY(process->id, sample->stack->id));
	for (uint32_t depth = sample->stack->depth; !cut->is_known && !cut->root && depth > 0;
	     depth--) {
		cut->root = keyed_row_if_any(roots,
					     root_key(process, sample->stack->frames[depth - 1]));
		cut->depth = cut->root ? depth : 0;
	}
	cut->is_known = true;
	return cut;
}

static void add_task_on_thread(Profile *profile, const Sample *sample, const Cut *cut)
{
	const Stack *stack =
		cut->root ? stack_from_root(profile, sample, cut->depth, cut->root) : sample->stack;
	const char *root = task_root(stack, cut->depth ?: stack->depth)->function;
	profile_add_sample(
		profile,
		&(Sample){ sample->shot, sample->count, sample->time,
			   profile_add_task_group(profile, sample->thread->process, root), stack,
			   sample->state, sample->wait, .resource = sample->resource,
			   .window = NO_WINDOW, .tasks = 1 });
}

static void add_tasks_on_threads(Profile *profile, const GPtrArray *kinds, const GArray *counts)
{
	g_autofree bool *has_tasks = g_new0(bool, profile->processes->len);
	g_autoptr(KeyedRows) roots = find_roots(kinds, has_tasks);
	g_autoptr(KeyedRows) cuts = keyed_rows_new(sizeof(Cut));
	guint next = 0;
	for_each_sample (sample, profile) {
		for (; next < counts->len &&
		       g_array_index(counts, TaskCount, next).shot <= sample->shot;
		     next++) {
			const TaskCount *count = &g_array_index(counts, TaskCount, next);
			if (count->kind->is_on_thread)
				root_of(roots, count->kind)->running = count;
		}
		if (!has_tasks[sample->thread->process->id])
			continue;
		const Cut *cut = find_cut(cuts, roots, sample);
		if (cut->root || (sample->state == STATE_RUNNING && is_stackless(sample->stack)))
			add_task_on_thread(profile, sample, cut);
	}
}

void add_task_samples(Profile *profile, const GPtrArray *kinds, const GArray *counts)
{
	if (!kinds->len)
		return;
	add_tasks_on_threads(profile, kinds, counts);
	add_waiting_tasks(profile, kinds, counts);
	profile_sort_samples(profile);
}
