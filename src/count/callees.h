/* Where a call returns to, going by what its callee does first. */
#pragma once

#include "count/plan.h"

/* Adds the site at which this call returns, unless data may lie there. */
void plan_add_return(Plan *plan, const Instruction *call);
