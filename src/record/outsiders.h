/* Processes that are waited for and are not in the run. Only their files in /proc are read: they
 * are never traced, and their memory is left alone, so they have no stacks. */
#pragma once

#include "record/parts.h"

/* Of a run, by pid */
GHashTable *outsiders_new(void);

/* Fills in what the record's process is doing, by borrowed pointers. False if it is gone. */
bool glance_at_outsider(Sampler *sampler, PartyRecord *record, int depth);
/* Between shots: forgets those that have not been waited for lately. */
void forget_outsiders(Sampler *sampler);
