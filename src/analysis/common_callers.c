#include "analysis/common_callers.h"

#include "analysis/keyed.h"

static const double NEARLY_ALL = 0.9;

typedef struct {
	const char *function;
	uint64_t samples;
	const Stack *last_counted;
} Caller;

GPtrArray *find_common_callers(const Outline *outline, const OutlineRow *row,
			       const Selection *selection, const Tier *tiers)
{
	g_autoptr(KeyedRows) callers = keyed_rows_new(sizeof(Caller));
	for_each (Stack, stack, selection->profile->stacks) {
		uint64_t samples = selection->stack_samples[stack->id];
		bool is_above = false;
		for (uint32_t i = 0; samples && i < stack->depth; i++) {
			const Frame *frame = stack->frames[i];
			if (is_above && !is_nameless(frame) && tiers[frame->id] < TIER_RUNTIME) {
				Caller *caller = keyed_row(callers, KEY(WORD(frame->function)));
				uint64_t added = caller->last_counted == stack ? 0 : samples;
				*caller =
					(Caller){ frame->function, caller->samples + added, stack };
			}
			is_above =
				is_above || ranking_row_at(outline->sites, stack, i) == row->site;
		}
	}
	GPtrArray *common = g_ptr_array_new();
	for_each (Caller, caller, callers->rows)
		if (caller->samples >= NEARLY_ALL * row->site->samples &&
		    !(row->named_caller && row->named_caller->function == caller->function))
			g_ptr_array_add(common, (void *)caller->function);
	return common;
}
