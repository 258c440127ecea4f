/* The rows of each thread, for asking where a thread was in a given shot. */
#pragma once

#include "profile/profile.h"

typedef struct Timelines Timelines;

Timelines *timelines_new(const Profile *profile);
void timelines_free(Timelines *timelines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timelines, timelines_free)

/* Of Sample, in order of shot. */
const GPtrArray *timeline_of(const Timelines *timelines, const ProfileThread *thread);

/* The thread that holds the lock for which this sample waits, or NULL. */
const ProfileThread *holder_of(const Timelines *timelines, const Sample *waiter);

/* A futex wait with a holder is for a mutex, with a time limit. */
static inline bool waits_for_lock(const Sample *sample)
{
	return sample->wait == WAIT_LOCK || sample->holder_tid;
}

static inline uint64_t end_shot(const Sample *sample)
{
	return (uint64_t)sample->shot + sample->count;
}

/* Of a thread's rows, the first that ends after this shot, or NULL. */
Sample *row_from_shot(const GPtrArray *timeline, uint64_t shot);
