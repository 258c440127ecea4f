/* From a wait to the party that is waited for. */
#pragma once

#include "base/budget.h"
#include "record/parts.h"
#include "wait/counterparts.h"

/* Of one wait. All zeros is of none. */
typedef struct {
	WaitRecord *wait;
	PartyRecord *party; /* as last found */
	int64_t began_ns; /* the shot that first saw it */
	Counterpart counterpart;
	int64_t recheck_ns;
	int64_t holder_sought_ns; /* since when: a search can take many shots */
	uint32_t searches; /* how many were complete when the counterpart was looked up */
	pid_t known_holder; /* by /proc/locks, or by a search of a script's threads */
	bool has_read_timeout, has_timeout; /* of a socket */
} Pursuit;

/* Of a run */
typedef struct {
	Openers *openers;
	uint32_t searches;
	bool is_between_shots;
	Budget script_searches;
	char *listed_locks;
	int64_t listed_ns;
} Pursuits;

typedef struct {
	Sampler *sampler;
	const Task *task;
	WatchedProcess *process; /* NULL for an outsider */
	int depth; /* in its chain */
} Waiter;

void pursuits_init(Pursuits *pursuits);
void pursuits_clear(Pursuits *pursuits);
/* As openers_search. */
bool pursuits_search(Sampler *sampler, int64_t until_ns);
void pursuits_set_between_shots(Pursuits *pursuits, bool is_between_shots);

/* The wait may be NULL. */
void pursuit_begin(Pursuit *pursuit, WaitRecord *wait, int64_t shot_ns);
/* For a new account of the same wait. */
void pursuit_renew(Pursuit *pursuit, WaitRecord *wait);
/* Who is waited for now, or NULL. It is the same record for as long as nothing changes. */
PartyRecord *pursue(Pursuit *pursuit, const Waiter *waiter);
