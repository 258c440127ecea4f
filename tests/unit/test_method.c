#include "record/method.h"
#include "unit.h"

#define ROOT .ticks = TICKS_SEE_ALL
#define USER .ticks = TICKS_SEE_USER_CODE
#define NO_TICKS .ticks = TICKS_FORBIDDEN
#define COMPUTES .only_computes = true, .can_try_from_afar = true
#define NEEDS_PAUSE .is_blocked = true, .lacks_registers = true, .wait_survives_pause = true

static const struct {
	const char *name;
	Way way;
	Facts facts;
} table[] = {
	{ "blocked", BY_READING, { ROOT, .is_blocked = true, .wait_survives_pause = true } },
	{ "needs registers", BY_PAUSE_IN_WAIT, { NEEDS_PAUSE } },
	{ "in a fragile wait", BY_READING, { .is_blocked = true, .lacks_registers = true } },
	{ "blocked, --no-pause", BY_READING, { NEEDS_PAUSE, .method = METHOD_NO_PAUSE } },
	{ "blocked, a hazard", BY_READING, { NEEDS_PAUSE, .hazard = HAZARD_LEAK_CHECK } },
	{ "blocked, a fragile sibling", BY_READING, { NEEDS_PAUSE, .has_fragile_sibling = true } },
	{ "blocked, real-time", BY_READING, { NEEDS_PAUSE, .is_real_time = true } },

	{ "computes, root", BY_TRIAL, { ROOT, COMPUTES } },
	{ "computes, no ticks", BY_TRIAL, { NO_TICKS, COMPUTES } },
	{ "computes on our CPU", BY_VISIT, { ROOT, .only_computes = true } },
	{ "computes out of reach",
	  BY_TRIAL,
	  { ROOT, .only_computes = true, .is_out_of_reach = true } },

	{ "makes calls, root", BY_TICK, { ROOT } },
	{ "makes calls, a tick would not see them", BY_VISIT, { USER } },
	{ "makes calls, no ticks", BY_VISIT, { NO_TICKS } },
	{ "a script", BY_VISIT, { ROOT, .needs_memory = true } },
	{ "a stack too deep for a tick", BY_VISIT, { ROOT, .tick_fell_short = true } },
	{ "queues for a CPU", BY_VISIT, { ROOT, .queues_in_calls = true } },
	{ "queues, and was not just woken",
	  BY_TICK,
	  { USER, .queues_in_calls = true, .logs_switches = true } },
	{ "woken, and queues",
	  BY_PAUSE_FROM_AFAR,
	  { ROOT, .logs_switches = true, .may_be_in_call = true } },
	{ "woken, real-time", BY_TICK, { ROOT, .may_be_in_call = true, .is_real_time = true } },

	{ "newborn", BY_TICK, { ROOT, .is_newborn = true } },
	{ "newborn, a tick may not see it", BY_TICK, { USER, .is_newborn = true } },
	{ "newborn, a tick did not",
	  BY_PAUSE_FROM_AFAR,
	  { USER, .is_newborn = true, .tick_fell_short = true } },
	{ "a script's newborn",
	  BY_PAUSE_FROM_AFAR,
	  { ROOT, .is_newborn = true, .needs_memory = true } },
	{ "newborn, no ticks", BY_PAUSE_FROM_AFAR, { NO_TICKS, .is_newborn = true } },

	{ "was mended", BY_TICK, { USER, COMPUTES, .has_had_mend = true } },
	{ "was mended, no ticks", BY_TRIAL, { NO_TICKS, COMPUTES, .has_had_mend = true } },
	{ "a fragile sibling", BY_TICK, { USER, COMPUTES, .has_fragile_sibling = true } },
	{ "we may stall", BY_TICK, { ROOT, COMPUTES, .we_may_stall = true } },

	{ "real-time", BY_TICK, { USER, COMPUTES, .is_real_time = true, .needs_memory = true } },
	{ "real-time, no ticks", BY_PAUSE_FROM_AFAR, { NO_TICKS, .is_real_time = true } },
	{ "out of reach", BY_TICK, { USER, .is_out_of_reach = true } },
	{ "out of reach, no ticks", BY_PAUSE_FROM_AFAR, { NO_TICKS, .is_out_of_reach = true } },
	{ "a script out of reach",
	  BY_PAUSE_FROM_AFAR,
	  { ROOT, .is_out_of_reach = true, .needs_memory = true } },
	{ "hard to catch", BY_TICK, { USER, .is_hard_to_catch = true } },
	{ "eludes visits", BY_PAUSE_FROM_AFAR, { NO_TICKS, .eludes_visits = true } },
	{ "eludes visits, and queues",
	  BY_PAUSE_FROM_AFAR,
	  { ROOT, .eludes_visits = true, .queues_in_calls = true } },

	{ "a hazard", BY_TICK, { USER, COMPUTES, .hazard = HAZARD_QUOTA, .needs_memory = true } },
	{ "a hazard, no ticks",
	  BY_COUNTING,
	  { NO_TICKS, COMPUTES, .hazard = HAZARD_UNMENDED_CALL } },
	{ "--no-pause", BY_TICK, { USER, COMPUTES, .method = METHOD_NO_PAUSE } },
	{ "--no-pause, no ticker", BY_COUNTING, { NO_TICKS, .method = METHOD_NO_PAUSE } },
};

static void each_situation_has_its_way(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (choose_way(&table[i].facts) != table[i].way)
			fail_msg("%s: way %d", table[i].name, choose_way(&table[i].facts));
}

static Facts facts_numbered(unsigned number)
{
	Facts facts = { 0 };
	bool *const flags[] = {
		&facts.is_real_time,	    &facts.is_blocked,	     &facts.lacks_registers,
		&facts.wait_survives_pause, &facts.only_computes,    &facts.has_had_mend,
		&facts.has_fragile_sibling, &facts.we_may_stall,     &facts.needs_memory,
		&facts.tick_fell_short,	    &facts.queues_in_calls,  &facts.is_newborn,
		&facts.is_out_of_reach,	    &facts.is_hard_to_catch, &facts.eludes_visits,
		&facts.can_try_from_afar,   &facts.logs_switches,    &facts.may_be_in_call,
	};
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++, number /= 2)
		*flags[i] = number % 2;
	facts.method = number % 2 ? METHOD_NO_PAUSE : METHOD_PAUSE;
	facts.ticks = number / 2 % 3;
	facts.hazard = number / 6;
	return facts;
}

static void no_facts_lead_past_the_promises(void **state)
{
	Facts facts;
	for (unsigned i = 0; (facts = facts_numbered(i)).hazard <= HAZARD_QUOTA; i++) {
		Way way = choose_way(&facts);
		bool pauses = way == BY_PAUSE_IN_WAIT || way_pauses_running_thread(way);
		bool may_pause = !facts.hazard && facts.method == METHOD_PAUSE;
		assert_true(may_pause || !pauses);
		assert_true(facts.is_blocked == (way == BY_READING || way == BY_PAUSE_IN_WAIT));
		assert_true(way != BY_TICK || facts.ticks);
		assert_true(way != BY_COUNTING || (!facts.ticks && !may_pause));
		assert_true(way != BY_VISIT || (!facts.is_real_time && !facts.is_out_of_reach));
		assert_true(way != BY_TRIAL || facts.only_computes);
		assert_true(way != BY_PAUSE_IN_WAIT || facts.wait_survives_pause);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_situation_has_its_way),
		cmocka_unit_test(no_facts_lead_past_the_promises),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
