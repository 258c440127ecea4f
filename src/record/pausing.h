/* Carries out pauses, and pays a thread's debts with what they show. */
#pragma once

#include "record/walk.h"

/* Whether the thread must not be paused just now. */
bool is_spared(const WatchedThread *thread);

/* Asks the thread to stop. If it cannot be asked, it is spared for a while. */
bool begin_pause(WatchedThread *thread);
/* Whether it has stopped. Its pause is over if it has died. */
bool has_stopped(WatchedThread *thread);
/* For a thread that has stopped: copies its stack. False if it has none that we can read. */
bool copy_paused(Walk *walk, Syscall *call, GByteArray *buffer);
void end_pause(WatchedThread *thread);

/* Does all that is left for each thread that has stopped. Returns whether others have yet to. */
bool collect_pauses(Sampler *sampler);
/* For when the thread of ours that began the pauses has ended, which released them. */
void forget_pauses(Sampler *sampler);
/* From another thread. A seize waits for an exec, which waits for us to reap traced threads. */
void reap_seized_threads(Sampler *sampler);
