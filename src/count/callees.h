/* What counting must know of the functions that other code calls. */
#pragma once

#include "count/plan.h"

/* Adds the site at which this call returns, unless data may lie there. */
void plan_add_return(Plan *plan, const Instruction *call);

/* Whether the image hands libc's syscall() a number for which `is_wanted` holds. */
bool passes_number_to_syscall(Image *image, bool (*is_wanted)(uint64_t number));
