#include "record/row_stack.h"

#include "analysis/kernel_waits.h"
#include "profile/value_set.h"

const RawStack *kernel_frames_of(const Row *row)
{
	return row->wait && is_kernels_own_wait(row->wait->wait.kind) && row->stack->count
		       ? row->kernel.frames
		       : NULL;
}

/* The location's frames are the last that were added, from `first` on. */
static void add_readings(Symbolizer *symbolizer, const ValueSet *set, uint32_t first,
			 GArray *readings)
{
	uint32_t end = symbolize_depth(symbolizer);
	for (guint i = 0; set && readings && i < set->values->len; i++) {
		const FrameValue *value = &g_array_index(set->values, FrameValue, i);
		Reading reading = { .depth = end - 1 - value->inlining,
				    value->path,
				    value->text,
				    value->state,
				    value->is_string };
		if (value->inlining < end - first)
			g_array_append_val(readings, reading);
	}
}

const Stack *symbolize_row(Symbolizer *symbolizer, const Row *row, uint32_t own, GArray *readings)
{
	const RawStack *kernel = kernel_frames_of(row);
	if (kernel)
		symbolize_more(symbolizer, kernel->locations, kernel->count);
	for (const Location *at = row->stack->locations; at < row->stack->locations + own; at++) {
		uint32_t first = symbolize_depth(symbolizer);
		symbolize_more(symbolizer, at, 1);
		add_readings(symbolizer, at->values, first, readings);
	}
	if (!own)
		symbolize_unseen(symbolizer, row->stack->end);
	for (const ScriptLines *lines = row->lines; lines; lines = lines->outer)
		symbolize_more(symbolizer, lines->frames->locations, lines->frames->count);
	return symbolize_finish(symbolizer, row->stack->end);
}
