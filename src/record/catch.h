/* Catches running threads where they really are: from their own CPU, once a timer has preempted
 * them (see placement.h). */
#pragma once

#include "record/sampler.h"

/* How long one attempt takes at most on a quiet machine. */
#define CATCH_NS (350 * NS_PER_US)

/* A shot has found the thread running. */
void begin_chase(WatchedThread *thread, const Schedstat *schedstat, const TaskStat *stat);

/* An interrupt from another CPU misplaces only a thread that was about to leave the kernel. One
 * that just computes is therefore paused from here, which is several times shorter, and on trial:
 * if it turns out to have been in a system call, the sample is void. Returns whether it was paused.
 */
bool catch_if_computing(WatchedThread *thread);

/* Whether the thread owes a stack that further attempts might get. */
bool is_being_chased(const WatchedThread *thread);

/* One attempt on all the threads that are being chased on this CPU. */
void catch_on_cpu(Sampler *sampler, int cpu);
