/* Keeps a job within a share of our time, while letting it run in bursts. */
#pragma once

#include "base/base.h"

typedef struct {
	int64_t even_at_ns;
} Budget;

enum { BUDGET_ONE_PART_IN = 50 };
#define BUDGET_BURST_NS (20 * NS_PER_MS)

/* How long it may run from this moment; nothing or less once it is spent. */
static inline int64_t budget_left_ns(const Budget *budget, int64_t current_ns)
{
	return BUDGET_BURST_NS - MAX(budget->even_at_ns - current_ns, 0) / BUDGET_ONE_PART_IN;
}

static inline void budget_charge(Budget *budget, int64_t began_ns)
{
	budget->even_at_ns =
		MAX(budget->even_at_ns, began_ns) + (now_ns() - began_ns) * BUDGET_ONE_PART_IN;
}
