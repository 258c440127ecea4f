/* Joins runs into one profile, as if each had followed the one before. Parts of a recording that
 * did follow each other become one run. */
#pragma once

#include "profile/profile.h"

typedef struct Merger Merger;

Merger *merger_new(void);
void merger_free(Merger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merger, merger_free)

/* Takes the run over, so that only one need be in memory beside the total. Fails if the total
 * would have more rows than a saved run may. */
bool merger_add(Merger *merger, Profile *run, GError **error);
/* Hands over the total, or NULL if no run was added. */
Profile *merger_finish(Merger *merger);
