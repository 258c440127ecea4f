#include "record/watching.h"

#define SLOT_NS (10 * NS_PER_MS)
#define SLOW_SLOT_NS (100 * NS_PER_MS)
/* Two slots can come in a row. */
enum { OVERDRAFT_SLOTS = 3 };
/* Aims under the budget, as the start of the run was over it, and the estimate is rough. */
#define HEADROOM 1.5
/* Windows that are still open once waiting has cost this much are given up. What it has cost is
 * made up for by a longer rest. */
#define MOST_CLOSING_COST_NS (200 * NS_PER_MS)
enum { REST_FOR_CLOSING = 25, MOST_SLOTS_IN_CYCLE = 1024 };

static int64_t slot_ns(const WindowWatch *windows)
{
	return window_watch_is_slow_to_switch(windows) ? SLOW_SLOT_NS : SLOT_NS;
}

static CostAccount *account_of(Watching *watching, Sampler *sampler, const EdgeCost *cost)
{
	WatchedProcess *process = sampler_find(sampler, cost->pid);
	WatchedThread *thread =
		process ? g_hash_table_lookup(process->threads.by_tid, GINT_TO_POINTER(cost->tid))
			: NULL;
	return thread ? &thread->costs : &watching->strangers;
}

static void charge_edges(Watching *watching, WindowWatch *windows, Sampler *sampler)
{
	g_autoptr(GArray) costs = window_watch_take_costs(windows);
	costs_set_edge_overdraft(&sampler->costs,
				 OVERDRAFT_SLOTS *
					 (watching->slots_in_cycle ? slot_ns(windows) : SLOT_NS));
	for (guint i = 0; i < costs->len; i++) {
		const EdgeCost *cost = &g_array_index(costs, EdgeCost, i);
		CostAccount *account = account_of(watching, sampler, cost);
		if (watching->phase == WATCH_CLOSING) {
			costs_add_outside_budget(&sampler->costs, account, cost->lost_ns);
			watching->closing_cost_ns += cost->lost_ns;
		} else {
			costs_add_edges(&sampler->costs, account, cost->lost_ns, now_ns());
		}
	}
}

static void draw_slot(Watching *watching, const WindowWatch *windows, GRand *random)
{
	int64_t cycle_ns = watching->slots_in_cycle * slot_ns(windows);
	int64_t begin_ns = MAX(watching->next_cycle_ns, now_ns());
	watching->slot_begin_ns =
		begin_ns + (int64_t)(g_rand_double(random) * (double)(cycle_ns - slot_ns(windows)));
	watching->next_cycle_ns = begin_ns + cycle_ns;
}

static int lengthen_cycle(Watching *watching, double overload)
{
	int halvings = 0;
	watching->slots_in_cycle = MAX(watching->slots_in_cycle, 1);
	for (double left = overload * HEADROOM;
	     left > 1 && watching->slots_in_cycle < MOST_SLOTS_IN_CYCLE; left /= 2) {
		watching->slots_in_cycle *= 2;
		halvings++;
	}
	return halvings;
}

static void switch_when_due(Watching *watching, WindowWatch *windows, GRand *random)
{
	if (watching->phase == WATCH_ADMITTING && now_ns() >= watching->slot_end_ns) {
		watching->unwatched_since_ns = now_ns();
		window_watch_stop_admitting(windows);
		watching->phase = WATCH_CLOSING;
		draw_slot(watching, windows, random);
	}
	if (watching->phase == WATCH_CLOSING &&
	    (!window_watch_has_open_windows(windows) ||
	     watching->closing_cost_ns > MOST_CLOSING_COST_NS)) {
		window_watch_switch_off(windows);
		watching->phase = WATCH_OFF;
		watching->slot_begin_ns += REST_FOR_CLOSING * watching->closing_cost_ns;
		watching->next_cycle_ns += REST_FOR_CLOSING * watching->closing_cost_ns;
		watching->closing_cost_ns = 0;
	}
	if (now_ns() >= watching_due_ns(watching) && watching->phase != WATCH_ADMITTING) {
		window_watch_admit(windows);
		watching->phase = WATCH_ADMITTING;
		watching->closing_cost_ns = 0;
		watching->unwatched_ns += now_ns() - watching->unwatched_since_ns;
		watching->slot_end_ns = now_ns() + slot_ns(windows);
	}
}

int watching_advance(Watching *watching, WindowWatch *windows, Sampler *sampler)
{
	int halvings = 0;
	charge_edges(watching, windows, sampler);
	if (sampler->costs.edge_overload && !sampler->options->rate_hz) {
		halvings = lengthen_cycle(watching, sampler->costs.edge_overload);
		watching->slot_end_ns = 0;
		costs_renew_budget(&sampler->costs);
	}
	if (watching->slots_in_cycle)
		switch_when_due(watching, windows, sampler->jitter);
	return halvings;
}

int64_t watching_due_ns(const Watching *watching)
{
	if (!watching->slots_in_cycle)
		return INT64_MAX;
	if (watching->phase == WATCH_ADMITTING)
		return watching->slot_end_ns;
	return watching->slot_begin_ns + REST_FOR_CLOSING * watching->closing_cost_ns;
}

void watching_reset_account(Watching *watching)
{
	watching->unwatched_ns = 0;
	watching->unwatched_since_ns = now_ns();
}

int64_t watching_unwatched_ns(const Watching *watching, int64_t until_ns)
{
	bool is_admitting = watching->phase == WATCH_ADMITTING;
	return watching->unwatched_ns +
	       (is_admitting ? 0 : MAX(until_ns - watching->unwatched_since_ns, 0));
}
