#include "analysis/stack_groups.h"

#include "analysis/keyed.h"
#include "analysis/rank.h"

bool frames_read_alike(const Frame *a, const Frame *b)
{
	return a->function == b->function && a->file == b->file && a->line == b->line &&
	       (a->line || a->offset == b->offset);
}

/* Returns the node, in a tree of calls from the root, at which the stack ends. */
static const void *follow_stack(KeyedRows *tree, const Stack *stack, bool fold_interpreter)
{
	const void *node = NULL;
	bool is_under_script = false;
	for (uint32_t i = stack->depth; i-- > 0;) {
		const Frame *frame = stack->frames[i];
		is_under_script |= is_script_frame(frame);
		if (fold_interpreter && is_under_script && is_interpreter_frame(frame))
			continue;
		node = keyed_row(tree, KEY(WORD(node), WORD(frame->function), WORD(frame->file),
					   frame->line, ranked_offset(frame, callee_of(stack, i))));
	}
	return node;
}

static void group_free(void *group)
{
	g_ptr_array_unref(((StackGroup *)group)->rows);
	g_free(group);
}

static int ranked_and_common_first(const void *left, const void *right)
{
	const StackGroup *a = *(StackGroup *const *)left, *b = *(StackGroup *const *)right;
	return a->idle != b->idle ? COMPARE(a->idle, b->idle) : COMPARE(b->samples, a->samples);
}

GPtrArray *group_stacks(const Selection *selection, bool fold_interpreter, bool by_arguments)
{
	g_autoptr(KeyedRows) tree = keyed_rows_new(1);
	g_autoptr(KeyedRows) index = keyed_rows_new(sizeof(StackGroup *));
	g_autofree const void **nodes = g_new0(const void *, selection->profile->stacks->len);
	GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
	for_each_sample (sample, selection->profile) {
		bool idle = is_left_idle(selection, sample);
		if (!idle && !is_ranked(selection, sample))
			continue;
		const Stack *stack = sample->stack;
		if (!nodes[stack->id])
			nodes[stack->id] = follow_stack(tree, stack, fold_interpreter);
		StackGroup **group =
			keyed_row(index, KEY(WORD(nodes[stack->id]), stack->end, idle,
					     WORD(sample->thread->signal),
					     by_arguments ? WORD(sample->readings) : 0));
		if (!*group) {
			*group = g_new(StackGroup, 1);
			**group = (StackGroup){ stack, idle, .rows = g_ptr_array_new() };
			g_ptr_array_add(groups, *group);
		}
		(*group)->samples += samples_in(sample);
		g_ptr_array_add((*group)->rows, sample);
	}
	g_ptr_array_sort(groups, ranked_and_common_first);
	return groups;
}
