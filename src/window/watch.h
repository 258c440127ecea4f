/* The inside of a WindowWatch, for the files that make it up. */
#pragma once

#include "window/sites.h"

struct WindowWatch {
	const RecordOptions *options;
	Arming arming;
	WindowLedger *ledger;
	WindowPairs *pairs;
	GHashTable *processes; /* ArmedProcess by pid */
	GHashTable *refused; /* the pids that we may not watch */
	bool follows_forks;
	pid_t held_pid; /* it cannot run on before we have dealt with its new code */
	int64_t attached_ns, blind_until_ns;
	bool judged_names; /* whether it is worth waiting for those that are missing */
	bool was_armed;
	bool lost_births; /* so a process that we do not know may have breakpoints already */
	GError *error; /* it ends the run */
	int64_t edge_ns; /* what a pass costs a thread */
	GArray *costs; /* of EdgeCost: since they were last taken */
	uint64_t charged_losses;
	bool has_met_uprobes;

	/* For warnings. */
	char *unwatched; /* why a process was left out; the first such reason */
	uint64_t late_armings;
	int64_t latest_ns;
	bool lacked_slots, missed_newborns;
};

static inline ArmedProcess *armed_process(const WindowWatch *watch, pid_t pid)
{
	return g_hash_table_lookup(watch->processes, GINT_TO_POINTER(pid));
}

/* Starts to watch a process that inherited nothing from a watched one. NULL with errno. */
ArmedProcess *window_watch_adopt(WindowWatch *watch, pid_t pid, GError **error);
/* Arms what it has loaded. If that finds edges, they were missed from `since_ns`, unless that is 0.
 */
void window_watch_search(WindowWatch *watch, ArmedProcess *process, int64_t since_ns);
void window_watch_start_counting(WindowWatch *watch); /* after --delay */
/* Ends the run if there is nothing else to watch. */
void window_watch_give_up(WindowWatch *watch, ArmedProcess *process, const GError *error);
void window_watch_charge(WindowWatch *watch, const Notice *hit, const EdgeSite *site);
void window_watch_handle(WindowWatch *watch, const Notice *notice);
