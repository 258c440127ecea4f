/* Catches running threads where they really are: from their own CPU, once a timer has preempted
 * them (see placement.h). */
#pragma once

#include "record/sampler.h"

/* How long one attempt takes at most on a quiet machine. */
#define CATCH_NS (350 * NS_PER_US)

/* Whether the thread owes a stack that further attempts might get. */
bool is_being_chased(const WatchedThread *thread);

/* One attempt on all the threads that are being chased on this CPU. */
void catch_on_cpu(Sampler *sampler, int cpu);
