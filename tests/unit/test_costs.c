#include "record/costs.h"
#include "unit.h"

typedef struct {
	int64_t pause_us, tick_us, edges_us;
} EachMillisecond;

static CostLog after_five_seconds(EachMillisecond each)
{
	CostLog log = { 0 };
	CostAccount account = { 0 };
	costs_set_edge_overdraft(&log, 30 * NS_PER_MS);
	for (int64_t time_ns = NS_PER_MS; time_ns <= 5 * NS_PER_S; time_ns += NS_PER_MS) {
		costs_add_pause(&log, &account, each.pause_us * NS_PER_US, time_ns);
		costs_add_ticks(&log, &account, 1, each.tick_us * NS_PER_US, time_ns);
		costs_add_edges(&log, &account, each.edges_us * NS_PER_US, time_ns);
	}
	return log;
}

static void the_budget_is_five_percent_for_all_costs_together(void **state)
{
	CostLog modest = after_five_seconds((EachMillisecond){ 29, 10, 10 });
	assert_true(!modest.over_budget && !modest.edge_overload);
	assert_float_equal(costs_median_pause_ns(&modest), 29000, 600);
	assert_int_equal(modest.most_paused_ns, 145 * NS_PER_MS);
	assert_int_equal(modest.most_lost_ns, 245 * NS_PER_MS);

	assert_true(after_five_seconds((EachMillisecond){ .pause_us = 55 }).over_budget);
	assert_true(after_five_seconds((EachMillisecond){ .tick_us = 55 }).over_budget);
	assert_true(after_five_seconds((EachMillisecond){ 25, 20, 10 }).over_budget);
}

static void where_edges_are_the_cause_it_says_by_how_much(void **state)
{
	CostLog log = after_five_seconds((EachMillisecond){ .tick_us = 20, .edges_us = 580 });
	assert_false(log.over_budget);
	assert_float_equal(log.edge_overload, 12, 0.5);
}

static void a_reset_forgets_what_threads_had_lost(void **state)
{
	CostLog log = { 0 };
	CostAccount account = { 0 };
	for (int i = 0; i < 10; i++)
		costs_add_pause(&log, &account, NS_PER_S / 10, NS_PER_S);
	costs_reset_totals(&log);
	assert_true(log.over_budget);
	costs_renew_budget(&log);
	costs_add_pause(&log, &account, 7, 2 * NS_PER_S);
	assert_true(log.most_lost_ns == 7 && log.most_paused_ns == 7 && !log.over_budget);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_budget_is_five_percent_for_all_costs_together),
		cmocka_unit_test(where_edges_are_the_cause_it_says_by_how_much),
		cmocka_unit_test(a_reset_forgets_what_threads_had_lost),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
