/* Tells a wait that is reached from inside a piece of work from the worker's wait for work, where
 * both end in the same call. A worker's loop waits at one site and works at another, so the two
 * stacks part in that function, and the work is the branch that computes, or else the deeper. */
#pragma once

#include "analysis/own.h"

/* `could_be_idle` has, for each row, whether it looks like a wait for work. Returns, for each
 * stack, whether it is inside a piece of work. Free it with g_free. */
bool *find_waits_inside_work(const Profile *profile, const Tier *tiers, const bool *could_be_idle);

/* Whether a thread that waits for a lock only waits its turn at the holder's own wait, in the same
 * loop. `tiers` is from judge_frames. */
bool waits_its_turn(const Stack *waiter, const Stack *holder, const Tier *tiers);
