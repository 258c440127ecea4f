#include "record/row_stack.h"

#include "analysis/kernel_waits.h"

const RawStack *kernel_frames_of(const Row *row)
{
	return row->wait && is_kernels_own_wait(row->wait->wait.kind) && row->stack->count
		       ? row->kernel.frames
		       : NULL;
}

const Stack *symbolize_row(Symbolizer *symbolizer, const Row *row, uint32_t own)
{
	const RawStack *kernel = kernel_frames_of(row);
	if (kernel)
		symbolize_more(symbolizer, kernel->locations, kernel->count);
	symbolize_more(symbolizer, row->stack->locations, own);
	if (!own)
		symbolize_unseen(symbolizer, row->stack->end);
	for (const ScriptLines *lines = row->lines; lines; lines = lines->outer)
		symbolize_more(symbolizer, lines->frames->locations, lines->frames->count);
	return symbolize_finish(symbolizer, row->stack->end);
}
