#pragma once

#include "analysis/outline.h"

/* Fills `mostly` in the outline's rows. */
void find_what_rows_mostly_do(Outline *outline, const Selection *selection, const Tier *tiers);

/* The name for the work at the bottom of a stack, beneath the call at `index`: the function by
 * which it entered a runtime's library (malloc, not _int_malloc), or else the leaf. NULL if that
 * says no more than the call. */
const char *work_below(const Tier *tiers, const Stack *stack, uint32_t index);
