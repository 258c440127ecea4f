#include "analysis/mostly.h"

#include "analysis/keyed.h"

enum { ASPECT_WAIT, ASPECT_FUTEX, ASPECT_WAITING_ON, ASPECT_FUNCTION };

/* The name for the work at the bottom of a stack, beneath the call at `index`: the function by
 * which it entered a runtime's library (malloc, not _int_malloc), or else the leaf. */
static const char *work_below(const Tier *tiers, const Stack *stack, uint32_t index)
{
	const Frame *const *frames = stack->frames, *callee = callee_of(stack, index);
	const Module *module = frames[0]->module;
	uint32_t at = 0;
	if (module && module != frames[index]->module && !module->is_interpreter)
		while (at + 1 < index && frames[at + 1]->module == module &&
		       tiers[frames[at + 1]->id] == TIER_RUNTIME)
			at++;
	while (at + 1 < index && frames[at]->inlined && tiers[frames[at]->id] == TIER_RUNTIME)
		at++;
	bool says_more = at < index && (!callee || frames[at]->function != callee->function);
	if (!says_more || !is_nameless(frames[at]))
		return says_more ? frames[at]->function : NULL;
	bool is_elsewhere = callee && callee->module != module && !is_interpreter_frame(frames[at]);
	return is_elsewhere && module ? module->name : NULL;
}

/* For each row of the outline, whether one stack is in it, and what it does there. */
typedef struct {
	bool is_in[OUTLINE_MAX_ROWS];
	const char *work[OUTLINE_MAX_ROWS];
	FutexPurpose purpose; /* 0 until it is needed */
} StackPart;

static StackPart part_of(const Outline *outline, const Tier *tiers, const Stack *stack)
{
	StackPart part = { 0 };
	for (uint32_t i = 0; i < stack->depth; i++) {
		const RankedRow *site = ranking_row_at(outline->sites, stack, i);
		for (uint32_t row = 0; row < outline->rows->len; row++)
			if (outline_row(outline, row)->site == site && !part.is_in[row]) {
				part.is_in[row] = true;
				part.work[row] = work_below(tiers, stack, i);
			}
	}
	return part;
}

/* Returns whether this value now has more than half of the row's samples. */
static bool wins(KeyedRows *votes, const OutlineRow *row, int aspect, uint64_t value,
		 const Sample *sample)
{
	uint64_t *count = keyed_row(votes, KEY(WORD(row), aspect, value));
	*count += sample->count;
	return *count > row->site->samples / 2;
}

static void vote(KeyedRows *votes, OutlineRow *row, const Sample *sample, StackPart *part,
		 const char *work)
{
	if (sample->wait == WAIT_FUTEX && !part->purpose)
		part->purpose = futex_purpose(sample->stack);
	if (sample->wait == WAIT_FUTEX && wins(votes, row, ASPECT_FUTEX, part->purpose, sample))
		row->mostly.futex = part->purpose;
	if (sample->wait && wins(votes, row, ASPECT_WAIT, sample->wait, sample))
		row->mostly.wait = sample->wait;
	if (sample->waiting_on &&
	    wins(votes, row, ASPECT_WAITING_ON, WORD(sample->waiting_on), sample))
		row->mostly.waiting_on = sample->waiting_on;
	if (work && wins(votes, row, ASPECT_FUNCTION, WORD(work), sample))
		row->mostly.function = work;
}

void find_what_rows_mostly_do(Outline *outline, const Selection *selection, const Tier *tiers)
{
	const Profile *profile = selection->profile;
	g_autofree StackPart *parts = g_new0(StackPart, profile->stacks->len);
	for_each (Stack, stack, profile->stacks)
		if (selection->stack_samples[stack->id])
			parts[stack->id] = part_of(outline, tiers, stack);

	g_autoptr(KeyedRows) votes = keyed_rows_new(sizeof(uint64_t));
	for_each_sample (sample, profile) {
		StackPart *part = &parts[sample->stack->id];
		for (uint32_t i = 0; i < outline->rows->len && is_ranked(selection, sample); i++)
			if (part->is_in[i] && !outline_row(outline, i)->has_children)
				vote(votes, outline_row(outline, i), sample, part, part->work[i]);
	}
}
