/* What sampling takes from the target's threads, in constant memory. */
#pragma once

#include "base/base.h"

enum { PAUSE_BUCKETS = 1024 };

/* For one thread */
typedef struct {
	int64_t total_ns, paused_ns;
	int64_t even_at_ns; /* when its recent costs will be within the budget, if it is left alone
			     */
	int64_t recent_since_ns, recent_ns, recent_edges_ns;
	uint32_t period, epoch;
} CostAccount;

typedef struct {
	uint64_t pauses, ticks;
	uint32_t buckets[PAUSE_BUCKETS];
	int64_t longest_pause_ns;
	int64_t most_paused_ns, most_lost_ns; /* by any one thread */
	bool over_budget;
	double edge_overload; /* where edges are the cause instead: how many times over; else 0 */
	int64_t edge_overdraft_ns;
	uint32_t period; /* rises when the budget starts afresh */
	uint32_t epoch; /* and this when the totals do */
} CostLog;

/* Each notes if this thread has lately lost more than 5% of its time. */
void costs_add_pause(CostLog *log, CostAccount *account, int64_t pause_ns, int64_t current_ns);
void costs_add_mend(CostLog *log, CostAccount *account, int64_t lost_ns, int64_t current_ns);
void costs_add_ticks(CostLog *log, CostAccount *account, uint64_t count, int64_t lost_ns,
		     int64_t current_ns);
void costs_add_edges(CostLog *log, CostAccount *account, int64_t lost_ns, int64_t current_ns);
/* For what is made up for in another way. */
void costs_add_outside_budget(CostLog *log, CostAccount *account, int64_t lost_ns);

/* How much edges may take in a burst. */
void costs_set_edge_overdraft(CostLog *log, int64_t overdraft_ns);
void costs_renew_budget(CostLog *log);
void costs_reset_totals(CostLog *log);
/* To within 2%. */
double costs_median_pause_ns(const CostLog *log);
