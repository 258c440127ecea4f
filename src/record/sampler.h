/* The processes and threads that are watched, and the stacks that are still to be taken.
 *
 * A shot only decides each thread's state, by a first look that disturbs nothing. The row's stack
 * is then pending, and is filled in the gaps between shots: by reading a blocked thread (look.c),
 * by pausing a running one (catch.c), or by a perf event (ticks.c), as method.c chooses. So the
 * share of time that is found running never depends on how hard a running thread is to catch. */
#pragma once

#include "capture/placement.h"
#include "record/accounts.h"
#include "record/births.h"
#include "record/catch.h"
#include "record/costs.h"
#include "record/habits.h"
#include "record/hazards.h"
#include "record/kin.h"
#include "record/look.h"
#include "record/meanings.h"
#include "record/outsiders.h"
#include "record/pausing.h"
#include "record/pending.h"
#include "record/program.h"
#include "record/queueing.h"
#include "record/run_names.h"
#include "record/selected.h"
#include "record/setting.h"
#include "record/subjects.h"
#include "record/tasks.h"
#include "record/ticks.h"
#include "record/tracing.h"
#include "record/values.h"
#include "record/waits.h"
#include "record/walk.h"
#include "record/watched.h"

struct WatchedProcess {
	Sampler *sampler;
	ProcessRecord *record;
	Threads threads;
	Offspring offspring;
	Program program;
	ProcessHazards hazards;
	Setting setting;
	TaskWatch tasks;
	ValueSearches value_searches;
};

struct WatchedThread {
	Task task;
	WatchedProcess *process;
	ThreadRecord *record;
	Life life;
	Pending pending;
	Walking walking;
	Habits habits;
	ThreadHazards hazards;
	CostAccount costs;
	Ticking ticking;
	Queueing queueing;
	Pausing pausing;
	Catching catching;
	Looking looking;
	Awaiting awaiting;
	Subjects subjects;
	Meanings meanings;
};

struct Sampler {
	const RecordOptions *options;
	bool follows_children;
	GRand *jitter;
	Recording *recording;
	FramePool *pool;
	Warnings *warnings;
	ImageCache *images;
	Runtimes *runtimes;

	GPtrArray *processes; /* of WatchedProcess */
	GHashTable *processes_by_pid;
	int64_t shot_ns; /* when the newest shot began */
	int64_t shot_due_ns; /* and when it should have */
	int64_t left_crowd_ns; /* when we last came back from a CPU for which threads queue */
	int64_t busy_ns; /* how long our own work on a recent shot can explain a delay */

	/* Set by the recorder */
	bool can_look_gently, is_finishing;
	bool may_pause; /* not while a step is winding down */
	double rate_hz;

	Kin kin;
	Selected selected;
	Births births;
	Roster roster;
	Accounts accounts;
	WalkBuffers buffers;
	Placement placement;
	CpuQuota quota;
	Tracing tracing;
	Tickers tickers;
	Queueings queueings;
	Mends mends;
	CostLog costs;
	Waits waits;
	Pursuits pursuits;
	Values values;
	GHashTable *outsiders, *run_names;
};

Sampler *sampler_new(const RecordOptions *options);
void sampler_free(Sampler *sampler);

/* NULL if it is watched already. */
WatchedProcess *sampler_watch(Sampler *sampler, pid_t pid);
/* The two beginnings of that and of the next, for a process that /proc does not show. */
WatchedProcess *sampler_add_process(Sampler *sampler, pid_t pid);
/* NULL unless it is watched. */
WatchedProcess *sampler_find(const Sampler *sampler, pid_t pid);
void sampler_begin_shot(Sampler *sampler);
/* Looks at every thread, finding new ones and forgetting those that are gone. */
void sampler_shoot(Sampler *sampler, int64_t due_ns);
/* Works on the pending rows, unless that would take until `until_ns`. Returns when to call again.
 */
int64_t sampler_fill_pending(Sampler *sampler, int64_t until_ns);
bool sampler_has_pending(const Sampler *sampler);
void sampler_abandon_pending(Sampler *sampler);
/* Forgets the shots, and starts the accounts of time afresh. */
void sampler_reset(Sampler *sampler);
void sampler_reset_accounts(Sampler *sampler);
