#include "analysis/mostly.h"

#include <string.h>

#include "analysis/keyed.h"

enum {
	ASPECT_WAIT,
	ASPECT_FUTEX,
	ASPECT_RESOURCE,
	ASPECT_FUNCTION,
	ASPECT_COMMAND,
	ASPECT_TITLE,
	ASPECT_CALLER,
	ASPECT_REASON,
};
enum { LONGEST_TITLE = 256 };

const char *work_below(const Tier *tiers, const Stack *stack, uint32_t index)
{
	const Frame *const *frames = stack->frames, *callee = callee_of(stack, index);
	uint32_t at = MIN(user_leaf(stack), index);
	const Module *module = frames[at]->module;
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
	const Frame *named_caller[OUTLINE_MAX_ROWS];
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
				part.named_caller[row] = named_caller(tiers, stack, i);
			}
	}
	return part;
}

/* Returns whether this value now has more than half of the row's samples. */
static bool wins(KeyedRows *votes, const OutlineRow *row, int aspect, uint64_t value,
		 uint64_t samples)
{
	uint64_t *count = keyed_row(votes, KEY(WORD(row), aspect, value));
	*count += samples;
	return *count > row->site->samples / 2;
}

/* Titles often differ only in whom they serve, and end in what they do. */
static void vote_on_title(KeyedRows *votes, OutlineRow *row, const Sample *sample)
{
	const char *title = sample->title->text;
	uint64_t hash = 0;
	for (const char *at = title + MIN(strlen(title), LONGEST_TITLE); at-- > title;) {
		hash = hash * 65599 + (uint8_t)*at;
		if ((at == title || at[-1] == ' ') &&
		    wins(votes, row, ASPECT_TITLE, hash, sample->count) &&
		    (!row->mostly.title || strlen(at) > strlen(row->mostly.title))) {
			row->mostly.title = at;
			row->mostly.title_is_cut = at != title;
		}
	}
}

static void vote(KeyedRows *votes, OutlineRow *row, const Sample *sample, StackPart *part,
		 const char *work)
{
	Mostly *mostly = &row->mostly;
	uint64_t count = samples_in(sample);
	if (sample->wait == WAIT_FUTEX && !part->purpose)
		part->purpose = futex_purpose(sample->stack);
	if (sample->wait == WAIT_FUTEX && wins(votes, row, ASPECT_FUTEX, part->purpose, count))
		mostly->futex = part->purpose;
	if (sample->wait && wins(votes, row, ASPECT_WAIT, sample->wait, count))
		mostly->wait = sample->wait;
	if (sample->reason && wins(votes, row, ASPECT_REASON, WORD(sample->reason), count))
		mostly->reason = sample->reason;
	const Resource *resource = sample->resource;
	if (resource && wins(votes, row, ASPECT_RESOURCE, WORD(resource->label), count))
		mostly->resource = resource;
	if (resource)
		mostly->replies += (double)resource->counts.replies * count / row->site->samples;
	const char *command = sample->thread->name;
	if (row->site->frame->language != LANGUAGE_SHELL) {
		if (work && wins(votes, row, ASPECT_FUNCTION, WORD(work), count))
			mostly->function = work;
	} else if (wins(votes, row, ASPECT_COMMAND, WORD(command), count)) {
		mostly->command = command;
	}
}

/* A title that idle threads have too, or the row above, says nothing of this one. */
static void drop_dull_titles(Outline *outline, const Profile *profile)
{
	g_autofree bool *is_idle = g_new0(bool, profile->titles->len);
	for_each_sample (sample, profile)
		if (sample->title && sample->idle)
			is_idle[sample->title->id] = true;
	const char *last = NULL;
	for (guint i = 0; i < outline->rows->len; i++) {
		Mostly *mostly = &outline_row(outline, i)->mostly;
		for_each (Title, title, profile->titles)
			if (mostly->title && is_idle[title->id] &&
			    g_str_has_suffix(title->text, mostly->title))
				mostly->title = NULL;
		if (!g_strcmp0(mostly->title, last))
			mostly->title = NULL;
		last = mostly->title ?: last;
	}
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
		for (uint32_t i = 0; i < outline->rows->len && is_ranked(selection, sample); i++) {
			OutlineRow *row = outline_row(outline, i);
			const Frame *caller = part->named_caller[i];
			if (caller && wins(votes, row, ASPECT_CALLER, WORD(caller->function),
					   samples_in(sample)))
				row->named_caller = caller;
			if (part->is_in[i] && !row->has_children)
				vote(votes, row, sample, part, part->work[i]);
			if (part->is_in[i] && !row->has_children && sample->title &&
			    profile->titles->len > 1)
				vote_on_title(votes, row, sample);
		}
	}
	drop_dull_titles(outline, profile);
}
