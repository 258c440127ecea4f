/* Turns established code into the plan's stubs, which count each block as they run it. */
#pragma once

#include "count/plan.h"

/* `found` is of Instruction, by address. */
bool plan_has_room_for(const Plan *plan, const GArray *found);
void plan_translate(Plan *plan, PlannedFunction *function, const GArray *found);

/* Makes sure of tally->entrance. False if the stubs are full. */
bool plan_make_entrance(Plan *plan, InstructionTally *tally);

/* Books what one of the stubs' counters has gained. */
void plan_credit(Plan *plan, uint32_t counter, int64_t amount);
