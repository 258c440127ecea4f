/* What edges cost, and switching them off so that they cost nothing. */
#include "window/watch.h"

/* A uprobe also has to carry out the instruction that it displaced. */
#define UPROBE_COST_FACTOR 1.3

void window_watch_charge(WindowWatch *watch, const Notice *hit, const EdgeSite *site)
{
	bool has_uprobe = site && (!site->breakpoints || site->semaphore);
	int64_t lost_ns = (int64_t)((double)watch->edge_ns * (has_uprobe ? UPROBE_COST_FACTOR : 1));
	GArray *costs = watch->costs;
	EdgeCost *last = costs->len ? &g_array_index(costs, EdgeCost, costs->len - 1) : NULL;
	watch->has_met_uprobes |= has_uprobe;
	if (last && last->tid == hit->tid)
		last->lost_ns += lost_ns;
	else
		g_array_append_vals(costs, &(EdgeCost){ hit->pid, hit->tid, lost_ns }, 1);
}

GArray *window_watch_take_costs(WindowWatch *watch)
{
	GArray *costs = watch->costs;
	watch->costs = g_array_new(FALSE, FALSE, sizeof(EdgeCost));
	/* Edges whose records were lost cost as much, most likely to those that passed the others.
	 */
	uint64_t losses = edge_events_lost(watch->arming.events);
	int64_t unseen_ns = (int64_t)(losses - watch->charged_losses) * watch->edge_ns;
	for (guint i = 0; i < costs->len; i++)
		g_array_index(costs, EdgeCost, i).lost_ns += unseen_ns / costs->len;
	if (costs->len)
		watch->charged_losses = losses;
	return costs;
}

bool window_watch_is_slow_to_switch(const WindowWatch *watch)
{
	return watch->has_met_uprobes;
}

static void switch_process(void *pid, void *process, void *watch)
{
	g_autoptr(GError) error = NULL;
	if (!armed_process_switch(process, &error))
		window_watch_give_up(watch, process, error);
}

static void switch_edges(WindowWatch *watch, bool on)
{
	edge_events_set_in_force(watch->arming.events, on);
	g_hash_table_foreach(watch->processes, switch_process, watch);
}

void window_watch_admit(WindowWatch *watch)
{
	window_watch_drain(watch);
	if (!edge_events_are_in_force(watch->arming.events)) {
		switch_edges(watch, true);
		watch->blind_until_ns = now_ns();
	}
	window_pairs_admit_until(watch->pairs, INT64_MAX);
}

void window_watch_stop_admitting(WindowWatch *watch)
{
	window_pairs_admit_until(watch->pairs, now_ns());
	window_watch_drain(watch);
}

bool window_watch_has_open_windows(const WindowWatch *watch)
{
	return window_pairs_are_open(watch->pairs);
}

void window_watch_switch_off(WindowWatch *watch)
{
	window_pairs_abandon(watch->pairs, 0, 0, now_ns());
	switch_edges(watch, false);
}
