#pragma once

#include "analysis/outline.h"

/* Of the names of functions, nearest first: those above this row in nearly all of its samples, but
 * for runtimes and functions without names. */
GPtrArray *find_common_callers(const Outline *outline, const OutlineRow *row,
			       const Selection *selection, const Tier *tiers);
