/* Finds the functions that -f and --module ask for. */
#pragma once

#include "count/count.h"
#include "count/plan.h"

/* Fills plan->functions, and adds the globs that matched to the set `matched`. */
void select_functions(Plan *plan, const CountOptions *options, GHashTable *matched);

/* A line for each glob that is not in `matched`, with near names from the plans. */
GPtrArray *describe_unmatched(const CountOptions *options, GHashTable *matched,
			      const GPtrArray *plans);
