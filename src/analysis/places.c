#include "analysis/places.h"

#include "analysis/rank.h"

Place *place_stacks(const Profile *profile, const Tier *tiers)
{
	Place *places = g_new(Place, profile->stacks->len);
	for_each (Stack, stack, profile->stacks) {
		uint32_t index = innermost_own_frame(tiers, stack);
		places[stack->id] = (Place){ stack->frames[index], callee_of(stack, index),
					     .named_caller = named_caller(tiers, stack, index) };
	}
	return places;
}

void *count_at_place(KeyedRows *table, uint64_t group, const Place *site, uint64_t samples)
{
	const Frame *frame = site->frame, *callee = site->callee;
	uint64_t position = frame->line ? frame->line : ranked_offset(frame, callee);
	Place *place = keyed_row(table, KEY(group, WORD(frame->function), WORD(frame->file),
					    position, WORD(callee ? callee->function : NULL)));
	if (!place->frame)
		*place = (Place){ frame, callee, group, .named_caller = site->named_caller };
	place->samples += samples;
	return place;
}

int larger_place_first(const void *left, const void *right)
{
	return COMPARE((*(Place *const *)right)->samples, (*(Place *const *)left)->samples);
}
