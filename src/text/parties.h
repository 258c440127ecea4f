/* How the text report speaks of those that are waited for. Free the results with g_free. */
#pragma once

#include "profile/profile.h"

/* `row` is one of the process's, or NULL. */
char *process_name(const Profile *profile, const Sample *row, int pid);
/* "server (pid 812)", or in the waiter's own process "thread 815 pool-2". `row` may be NULL. */
char *party_label(const Profile *profile, const Party *party, const Sample *row, int waiter_pid);
/* "blocked in write", "running"; NULL if it is not known. */
char *outsider_state(const Party *party);
/* "-p 812 would show where" */
char *outsider_remedy(const Party *party);
/* "held by", "not yet accepted by": before the party's label. NULL where the resource names it. */
const char *role_phrase(PartyRole role);
