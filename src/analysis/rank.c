#include "analysis/rank.h"

#include "analysis/keyed.h"

struct RankIndex {
	KeyedRows *table; /* of RankTotal */
	uint32_t *function_ids; /* for each frame */
};

typedef struct {
	RankedRow row;
	const Stack *last_counted, *last_self_counted;
} RankTotal;

const Frame *callee_of(const Stack *stack, uint32_t index)
{
	if (stack->frames[index]->language == LANGUAGE_SHELL)
		return index > 0 && stack->frames[index - 1]->language == LANGUAGE_SHELL
			       ? stack->frames[index - 1]
			       : NULL;
	if (is_script_frame(stack->frames[index]))
		while (index > 0 && is_interpreter_frame(stack->frames[index - 1]))
			index--;
	return index > 0 ? stack->frames[index - 1] : NULL;
}

static uint32_t find_set(uint32_t *sets, uint32_t member)
{
	while (sets[member] != member)
		member = sets[member] = sets[sets[member]];
	return member;
}

static void join_by_key(uint32_t *sets, KeyedRows *firsts, Key key, const Frame *frame)
{
	const Frame **first = keyed_row(firsts, key);
	if (!*first)
		*first = frame;
	uint32_t set = find_set(sets, (*first)->id);
	sets[find_set(sets, frame->id)] = set;
}

/* A name is not enough: many files have their own `run` or `__init__`. Nor is a name and a file:
 * the lines of yyparse lie in two. So frames of one name are one function if they share a file or
 * an entry address. Modules go by name, so that runs of different builds add up. */
static uint32_t *identify_functions(const Profile *profile)
{
	uint32_t *sets = g_new0(uint32_t, profile->frames->len);
	g_autoptr(KeyedRows) firsts = keyed_rows_new(sizeof(Frame *));
	for_each (Frame, frame, profile->frames) {
		const char *module = module_name_of(frame);
		sets[frame->id] = frame->id;
		join_by_key(sets, firsts,
			    KEY(WORD(frame->function), WORD(module), WORD(frame->file)), frame);
		if (frame->module && !frame->inlined && frame->offset != NO_ADDRESS)
			join_by_key(sets, firsts,
				    KEY(WORD(frame->function), WORD(frame->module),
					frame->address - frame->offset, true),
				    frame);
	}
	for (uint32_t id = 0; id < profile->frames->len; id++)
		sets[id] = find_set(sets, id);
	return sets;
}

static Key key_of_frame(const Ranking *ranking, const Frame *frame, const Frame *callee)
{
	if (ranking->key == RANK_BY_MODULE)
		return KEY(WORD(frame->module));
	uint64_t function = ranking->index->function_ids[frame->id];
	if (ranking->key == RANK_BY_FUNCTION)
		return KEY(function);
	const char *called = ranking->key == RANK_BY_SITE && callee ? callee->function : NULL;
	return KEY(function, WORD(frame->file), frame->line, ranked_offset(frame, callee),
		   WORD(called));
}

const RankedRow *ranking_row_of(const Ranking *ranking, const Frame *frame, const Frame *callee)
{
	return keyed_row_if_any(ranking->index->table, key_of_frame(ranking, frame, callee));
}

const RankedRow *ranking_row_at(const Ranking *ranking, const Stack *stack, uint32_t index)
{
	return ranking_row_of(ranking, stack->frames[index], callee_of(stack, index));
}

/* From glibc 2.41, most system calls are made by the same few helpers, which say nothing. */
static uint32_t caller_of_call_helpers(const Stack *stack, uint32_t index)
{
	const Module *module = stack->frames[index]->module;
	while (index + 1 < stack->depth && stack->frames[index + 1]->module == module &&
	       matches_wildcards("__*syscall_cancel*", stack->frames[index]->function))
		index++;
	return index;
}

/* The innermost script frame has self time whatever native code runs beneath it, as its author
 * cannot tell a built-in that calls libc from one that does not. So has the innermost
 * frame outside the kernel, whether or not we may see into that. */
SelfFrames find_self_frames(const Stack *stack)
{
	uint32_t script = 0;
	while (script < stack->depth && !is_script_frame(stack->frames[script]))
		script++;
	uint32_t innermost = user_leaf(stack), user = caller_of_call_helpers(stack, innermost);
	return (SelfFrames){ innermost ? 0 : user, user, script };
}

static void count_stack(Ranking *ranking, const Stack *stack, uint64_t samples)
{
	SelfFrames self = find_self_frames(stack);
	for (uint32_t i = 0; i < stack->depth; i++) {
		const Frame *frame = stack->frames[i], *callee = callee_of(stack, i);
		if (ranking->key == RANK_BY_MODULE && !frame->module)
			continue;
		RankTotal *tally =
			keyed_row(ranking->index->table, key_of_frame(ranking, frame, callee));
		if (!tally->row.frame)
			tally->row = (RankedRow){ .frame = frame, .callee = callee };
		if (tally->last_counted != stack)
			tally->row.samples += samples;
		tally->last_counted = stack;
		if (has_self_time(self, i) && tally->last_self_counted != stack) {
			tally->row.self_samples += samples;
			tally->last_self_counted = stack;
		}
	}
}

static void count_threads(Ranking *ranking, const Selection *selection)
{
	for_each_sample (sample, selection->profile) {
		if (!is_ranked(selection, sample))
			continue;
		const ProfileThread *thread = sample->thread;
		uint32_t id = ranking->key == RANK_BY_THREAD ? thread->id : thread->process->id;
		RankedRow *row = keyed_row(ranking->index->table, KEY(id));
		row->thread = row->thread ? row->thread : thread;
		row->self_samples = row->samples += samples_in(sample);
	}
}

/* What was missed says nothing of the program, and comes last. The sort is stable, so ties keep the
 * order of the stacks, deepest frame first. */
static int most_samples_first(const void *left, const void *right)
{
	const RankedRow *a = *(RankedRow *const *)left, *b = *(RankedRow *const *)right;
	return COMPARE(is_miss(a->frame), is_miss(b->frame)) ?: COMPARE(b->samples, a->samples);
}

Ranking *rank(const Selection *selection, RankKey key)
{
	Ranking *ranking = g_new(Ranking, 1);
	KeyedRows *table = keyed_rows_new(sizeof(RankTotal));
	*ranking = (Ranking){ key, table->rows, g_new0(struct RankIndex, 1) };
	ranking->index->table = table;
	if (key == RANK_BY_THREAD || key == RANK_BY_PROCESS) {
		count_threads(ranking, selection);
	} else {
		ranking->index->function_ids = identify_functions(selection->profile);
		for_each (Stack, stack, selection->profile->stacks)
			if (selection->stack_samples[stack->id])
				count_stack(ranking, stack, selection->stack_samples[stack->id]);
	}

	g_ptr_array_sort(ranking->rows, most_samples_first);
	uint32_t id = 0;
	for_each (RankedRow, row, ranking->rows) {
		row->id = id++;
		row->fraction = share_of(selection, row->samples);
		row->self_fraction = share_of(selection, row->self_samples);
		row->interval =
			range_of(selection, row->samples, row->frame && !is_miss(row->frame));
	}
	return ranking;
}

void ranking_free(Ranking *ranking)
{
	if (!ranking)
		return;
	keyed_rows_free(ranking->index->table);
	g_free(ranking->index->function_ids);
	g_free(ranking->index);
	g_free(ranking);
}
