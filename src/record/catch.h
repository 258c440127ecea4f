/* Catches running threads where they really are: from their own CPU, once a timer has preempted
 * them (see placement.h). */
#pragma once

#include "record/parts.h"

/* How long one attempt takes at most on a quiet machine. */
#define CATCH_NS (350 * NS_PER_US)
enum { MOST_ATTEMPTS = 96 };

typedef struct {
	int attempts; /* since it was last seen running; one that found it blocked counts as several
		       */
	int vain_visits; /* in a row */
	Schedstat when_seen, when_displaced, before_nap;
	int64_t woke_ns; /* from that nap */
	int late_checks; /* in a row, that came too long after it */
	uint64_t run_ns_before_visit;
	int64_t kept_cpu_from_ns, kept_cpu_until_ns; /* while a visit waited for that CPU */
	bool knows_preemptions;
	uint64_t preemptions;
} Catching;

/* A shot has found the thread running. */
void catching_begin(WatchedThread *thread, const Schedstat *schedstat);

/* Whether the thread has a pending stack that further attempts might get. */
bool catching_is_due(const WatchedThread *thread);

/* Whether shot after shot has found it running, and no visit has. Its next long burst of work
 * would get all those samples. */
bool catching_is_overdue(const WatchedThread *thread);

/* Whether the newest shot fell due while the thread kept its CPU from a visit. It can do that until
 * the next timer tick or until it blocks, and then the late shot would find it waiting. */
bool catching_held_up_shot(const WatchedThread *thread);

/* One attempt from here. An interrupt from another CPU misplaces only a thread that was about to
 * leave the kernel, and is several times shorter than a visit. */
void catch_from_afar(WatchedThread *thread);
/* One attempt on all the threads that are to be visited on this CPU. */
void catch_on_cpu(Sampler *sampler, int cpu);
