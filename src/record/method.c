#include "record/method.h"

static Way way_for_blocked(const Facts *facts)
{
	bool may_pause = facts->method == METHOD_PAUSE && !facts->hazard && !facts->is_real_time &&
			 !facts->has_fragile_sibling;
	return may_pause && facts->lacks_registers && facts->wait_survives_pause ? BY_PAUSE_IN_WAIT
										 : BY_READING;
}

static bool pause_has_risk(const Facts *facts)
{
	return !facts->only_computes || facts->has_had_mend || facts->has_fragile_sibling ||
	       facts->we_may_stall;
}

static bool tick_shows_as_much(const Facts *facts)
{
	/* A visit to a crowded CPU is slow, and a newborn may not outlive any pause, so there a
	 * tick is worth trying even half blind. */
	bool sees_it = facts->ticks == TICKS_SEE_ALL || facts->only_computes ||
		       facts->logs_switches || facts->is_newborn;
	return sees_it && !facts->needs_memory && !facts->tick_fell_short &&
	       (!facts->queues_in_calls || facts->logs_switches);
}

static bool pause_would_be_poor(const Facts *facts)
{
	return facts->is_hard_to_catch || (facts->is_out_of_reach && !facts->only_computes);
}

static bool prefers_tick(const Facts *facts)
{
	/* No mend gives a deadline back. */
	return facts->is_real_time || (pause_has_risk(facts) && tick_shows_as_much(facts)) ||
	       (pause_would_be_poor(facts) && !facts->needs_memory);
}

Way choose_way(const Facts *facts)
{
	if (facts->is_blocked)
		return way_for_blocked(facts);
	if (facts->method == METHOD_NO_PAUSE || facts->hazard)
		return facts->ticks ? BY_TICK : BY_COUNTING;
	if (facts->may_be_in_call && !facts->is_real_time)
		return BY_PAUSE_FROM_AFAR;
	if (facts->ticks && prefers_tick(facts))
		return BY_TICK;
	bool can_visit = !facts->is_real_time && !facts->is_out_of_reach && !facts->eludes_visits &&
			 !facts->is_newborn;
	if (facts->only_computes && (facts->can_try_from_afar || !can_visit))
		return BY_TRIAL;
	return can_visit ? BY_VISIT : BY_PAUSE_FROM_AFAR;
}
