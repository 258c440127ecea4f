/* The counters of one placement. They are in memory that the process shares with us, so they
 * outlast its exec or death. The child of a fork goes on with its parent's. */
#pragma once

#include "count/space.h"

typedef struct Bank Bank;

/* Replaces the placement's room for data. NULL if that fails. */
Bank *bank_open(const PlanPlacement *placement, Tracee *tracee);
Bank *bank_ref(Bank *bank);
/* The last reference books what is left. */
void bank_unref(Bank *bank);

/* Books to the plan what has been counted since the last time. */
void bank_collect(Bank *bank);
/* From now on indirect jumps go where they say, and never trap. */
void bank_close_table(Bank *bank);
