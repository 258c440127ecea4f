/* What the parts of a run share: the processes and threads that are watched, and what we owe them.
 *
 * A shot only decides each thread's state, by a first look that disturbs nothing. The row's stack
 * is then owed, and is paid in the gaps between shots: by reading a blocked thread (look.c), by
 * pausing a running one (catch.c), or by a perf event (ticks.c). So the share of time that is found
 * running never depends on how hard a running thread is to catch. */
#pragma once

#include "capture/pause.h"
#include "capture/placement.h"
#include "capture/stack_copy.h"
#include "capture/ticker.h"
#include "options/options.h"
#include "process/jit_map.h"
#include "record/pause_log.h"
#include "record/recording.h"
#include "runtime/runtime.h"

typedef struct Sampler Sampler;

typedef struct {
	Sampler *sampler;
	ProcessRecord *record;
	GPtrArray *threads; /* of WatchedThread */
	GHashTable *threads_by_tid;
	bool has_live_threads;

	/* From one exec to the next */
	bool is_opened;
	uint32_t programs;
	ProgramMark program;
	AddressSpace *space; /* NULL if we may not, or cannot, read it */
	Runtime *runtime;
	JitMap *jit;
	bool in_pid_namespace;
	bool maps_are_stale, has_shown_wild_code;
	int64_t refreshed_ns, may_refresh_ns;
	int64_t code_replaced_ns; /* an older snapshot would be given the new code's names */
} WatchedProcess;

/* A blocked thread that woke before its stack was copied, and is expected back. */
typedef struct {
	Row *row;
	uint64_t sp, pc;
	RawStack *partial; /* the best that is known, should it never be paid */
} BlockedDebt;

typedef struct {
	int cpu;
	int effort; /* spent since it was last seen running */
	Schedstat when_seen, when_displaced, before_nap;
	bool knows_preemptions;
	uint64_t preemptions;

	/* Whether it stays in user code, and so can be paused from another CPU */
	uint64_t page_faults;
	int64_t seen_ns;
	bool faults_often;
	int visits_owed; /* since such a pause last found it leaving a system call */
} Chase;

typedef enum { PAUSE_ORDINARY, PAUSE_ON_TRIAL, PAUSE_WHILE_BLOCKED } PauseKind;

typedef struct {
	Ticker *ticker;
	bool is_due, is_steady;
	uint8_t recent_looks; /* a bit for each, set if it was running */
	int64_t period_ns, started_ns, poll_ns;
	double rate_hz;
	GQueue spare; /* of RawStack: steady ticks that no shot has needed yet */
	RawStack *latest;
} Ticking;

typedef struct {
	Task task;
	WatchedProcess *process;
	ThreadRecord *record;
	pid_t inner_tid;
	uint64_t thread_pointer;
	bool is_gone, is_zombie, ran_since_last_shot, is_active;
	Schedstat last_schedstat;

	/* While schedstat stays at `resting`, the thread is where this row says. */
	Row *resting_row;
	Schedstat resting;
	/* It was paused while blocked here, and has yet to be seen back in its call. */
	uint64_t returning_sp, returning_pc;

	GPtrArray *owed; /* of Row, running */
	GArray *owed_blocked; /* of BlockedDebt */
	Chase chase;
	Ticking ticking;

	bool is_paused;
	PauseKind pause_kind;
	int64_t last_pending_ns, stopped_ns;
	Pause pause;
	Schedstat before_pause;
	PauseAccount paused;
	StackExtent stack_extent;
	bool needs_live_walk; /* a copy did not hold its stack */
	int64_t spared_until_ns; /* a pause has harmed it, or was refused */
	int64_t risky_until_ns; /* a pause is likely to cut a transfer short */
	bool in_risky_transfer;
} WatchedThread;

struct Sampler {
	const RecordOptions *options;
	bool follows_children, can_look_gently, is_finishing;
	bool may_pause; /* not while a step is winding down */
	int64_t shot_ns; /* when the newest shot began */
	double rate_hz;
	GRand *jitter;

	Recording *recording;
	FramePool *pool; /* also holds the warnings of the run */
	ImageCache *images;
	Runtimes *runtimes; /* NULL with --native-only */
	SocketTable *sockets;

	GPtrArray *processes; /* of WatchedProcess */
	GHashTable *processes_by_pid;
	GPtrArray *active; /* of WatchedThread: those with debts, a pause or a ticker */
	uint64_t run_ns, runnable_ns; /* of all threads, also those that are gone */

	Placement placement;
	cpu_set_t busy_cpus;
	PauseLog pauses;
	uint64_t shortened_transfers;
	bool perf_is_forbidden, is_short_of_tickers;

	/* The threads that are seized, for the watchdog. */
	GMutex seized_lock;
	GHashTable *seized; /* from tid to pid */

	/* Reused for every sample */
	GByteArray *stack_buffer;
	GArray *locations;
};

Sampler *sampler_new(const RecordOptions *options);
void sampler_free(Sampler *sampler);
/* Says a thing once for each process, and for no more than a few. */
void sampler_warn(Sampler *sampler, const char *code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* NULL if it is watched already. */
WatchedProcess *sampler_watch(Sampler *sampler, pid_t pid);
/* Looks at every thread, finding new ones and forgetting those that are gone. */
void sampler_shoot(Sampler *sampler);
/* Works on the debts, unless that would take until `until_ns`. Returns when to call again. */
int64_t sampler_pay_debts(Sampler *sampler, int64_t until_ns);
bool sampler_has_debts(const Sampler *sampler);
void sampler_write_off_debts(Sampler *sampler);
/* Forgets the shots, and starts the accounts of time afresh. */
void sampler_reset(Sampler *sampler);
