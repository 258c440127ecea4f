/* Pays for running threads with perf events, which pause nothing. */
#pragma once

#include "record/sampler.h"

/* Arranges for a tick to pay the thread's debts. False if perf events are not to be had. */
bool request_tick(WatchedThread *thread);
/* Takes the ticks that have come. Returns when to call again. */
int64_t collect_ticks(WatchedThread *thread);
void stop_ticking(WatchedThread *thread);

/* Fails, with the cause and the remedy, if we may not have ticks of this thread. */
bool check_ticks(pid_t tid, GError **error);
