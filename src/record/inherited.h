/* A process that was forked in a signal handler never returns to the call that the signal
 * interrupted. Those frames are its parent's, and would put it in a wait that it is not in. */
#pragma once

#include "record/recording.h"

typedef struct ParentWaits ParentWaits;

ParentWaits *parent_waits_new(const Recording *recording);
void parent_waits_free(ParentWaits *waits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ParentWaits, parent_waits_free)

/* How many locations of the row's stack, from the leaf, are the process's own. */
uint32_t count_own_locations(const ParentWaits *waits, const Row *row);
