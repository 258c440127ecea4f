#include "record/choice.h"

#include "record/sampler.h"

Facts facts_of(const WatchedThread *thread)
{
	const WatchedProcess *process = thread->process;
	const Sampler *sampler = process->sampler;
	const Habits *habits = &thread->habits;
	bool has_no_ticker = thread->ticking.refused_ns >= sampler->shot_ns;
	bool is_queued = thread->ticking.was_queued &&
			 same_schedstat(&thread->ticking.when_queued, &thread->life.schedstat);
	bool queues = habits_queues(habits) || is_queued;
	bool logs_switches = thread->queueing.log && !hazards_hold_only_while_still(thread);
	return (Facts){
		.method = sampler->options->method,
		.ticks = has_no_ticker ? TICKS_FORBIDDEN : sampler->tickers.sight,
		.hazard = hazards_of(thread),
		.is_real_time = thread->life.is_real_time,
		.only_computes =
			habits_only_computes(habits) && !hazards_hold_only_while_still(thread),
		.has_had_mend = thread->hazards.has_had_mend,
		.has_fragile_sibling = thread->hazards.has_fragile_sibling,
		.we_may_stall = thread->hazards.we_may_stall ||
				(habits_queues(habits) && !thread->queueing.is_due_for_trial),
		.needs_memory = process->program.runs_scripts || sampler->values.pool,
		.tick_fell_short = habits->had_poor_tick || thread->walking.live_walks_left,
		.queues_in_calls =
			queues && (!habits_never_waits(habits) || thread_is_young(thread) ||
				   thread->queueing.switches_too_often),
		.logs_switches = logs_switches,
		.may_be_in_call =
			logs_switches && thread->queueing.may_be_in_call &&
			same_schedstat(&thread->catching.when_seen, &thread->life.schedstat),
		.is_newborn = thread_is_newborn(thread) && !hazards_hold_only_while_still(thread),
		.is_out_of_reach = !placement_can_visit(&sampler->placement, thread->life.cpu),
		.is_hard_to_catch = thread->catching.attempts >= MOST_ATTEMPTS,
		.eludes_visits =
			catching_is_overdue(thread) && !hazards_hold_only_while_still(thread),
		.can_try_from_afar =
			!thread->catching.attempts && thread->life.cpu != sched_getcpu(),
	};
}

Way way_for_running_thread(const WatchedThread *thread)
{
	Facts facts = facts_of(thread);
	return choose_way(&facts);
}
