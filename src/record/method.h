/* The one place that decides how a thread is sampled. It sees only facts, and changes nothing. */
#pragma once

#include "capture/ticker.h"
#include "options/options.h"

/* What rules a pause out, since nothing could put its effect right. */
typedef enum {
	HAZARD_NONE,
	HAZARD_REFUSED, /* by the kernel, lately */
	HAZARD_UNMENDED_CALL, /* an earlier pause did something that could not be mended */
	HAZARD_LEAK_CHECK, /* a sanitizer may be about to trace the thread itself */
	HAZARD_ASKS_FOR_TRACER, /* it may be about to call PTRACE_TRACEME */
	HAZARD_STRAY_SIGNAL, /* one that would be discarded would break a sibling's wait */
	HAZARD_QUOTA, /* we may be throttled at any moment */
} Hazard;

typedef struct {
	Method method;
	TickSight ticks;
	Hazard hazard;
	bool is_real_time;

	bool is_blocked;
	bool lacks_registers; /* that a pause would show */
	bool wait_survives_pause;

	/* Signs of a risk that a mend would cover */
	bool only_computes, has_had_mend, has_fragile_sibling, we_may_stall;
	/* What a tick would get wrong */
	bool needs_memory; /* as it was at that moment: for a script's frames, or for values */
	bool tick_fell_short, queues_in_calls;
	bool logs_switches, may_be_in_call; /* see queueing.h */
	/* What stands in the way of each kind of pause */
	bool is_newborn; /* and so may be gone in a moment */
	bool is_out_of_reach, is_hard_to_catch, eludes_visits, can_try_from_afar;
} Facts;

typedef enum {
	BY_READING,
	BY_PAUSE_IN_WAIT,
	BY_VISIT, /* a pause from its own CPU */
	BY_TRIAL, /* one from another CPU, which is void if it finds a system call */
	BY_PAUSE_FROM_AFAR, /* the same, taking what it finds, which favours system calls */
	BY_TICK,
	BY_COUNTING, /* without a stack */
} Way;

Way choose_way(const Facts *facts);

static inline bool way_pauses_running_thread(Way way)
{
	return way == BY_VISIT || way == BY_TRIAL || way == BY_PAUSE_FROM_AFAR;
}
