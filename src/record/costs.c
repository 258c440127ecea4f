#include "record/costs.h"

#include <math.h>

enum { BUCKETS_PER_DOUBLING = 24, LOSS_ONE_PART_IN = 20, PAUSES_IN_A_CLUSTER = 6 };
enum { EDGES_TO_BLAME_ONE_PART_IN = 3 };
/* Lets a few long pauses pass, such as a busy machine causes. Random gaps make clusters, too. */
#define OVERDRAFT_NS (15 * NS_PER_MS)

void costs_add_outside_budget(CostLog *log, CostAccount *account, int64_t lost_ns)
{
	if (account->epoch != log->epoch)
		account->total_ns = account->paused_ns = 0;
	account->epoch = log->epoch;
	account->total_ns += lost_ns;
	log->most_lost_ns = MAX(log->most_lost_ns, account->total_ns);
}

static void charge(CostLog *log, CostAccount *account, int64_t lost_ns, int64_t edges_ns,
		   int64_t current_ns)
{
	costs_add_outside_budget(log, account, lost_ns);
	if (account->period != log->period || account->even_at_ns < current_ns) {
		account->even_at_ns = current_ns;
		account->recent_since_ns = current_ns - lost_ns;
		account->recent_ns = account->recent_edges_ns = 0;
	}
	account->period = log->period;
	account->even_at_ns += lost_ns * LOSS_ONE_PART_IN;
	account->recent_ns += lost_ns;
	account->recent_edges_ns += edges_ns;

	int64_t excess_ns = (account->even_at_ns - current_ns) / LOSS_ONE_PART_IN;
	if (account->recent_edges_ns * EDGES_TO_BLAME_ONE_PART_IN <= account->recent_ns) {
		log->over_budget |= excess_ns > MAX(OVERDRAFT_NS, PAUSES_IN_A_CLUSTER * lost_ns);
	} else if (excess_ns > log->edge_overdraft_ns) {
		double share = (double)account->recent_ns /
			       (double)(current_ns - account->recent_since_ns);
		log->edge_overload = MAX(log->edge_overload, MIN(share, 1) * LOSS_ONE_PART_IN);
	}
}

void costs_add_edges(CostLog *log, CostAccount *account, int64_t lost_ns, int64_t current_ns)
{
	charge(log, account, lost_ns, lost_ns, current_ns);
}

void costs_set_edge_overdraft(CostLog *log, int64_t overdraft_ns)
{
	log->edge_overdraft_ns = overdraft_ns;
}

void costs_add_pause(CostLog *log, CostAccount *account, int64_t pause_ns, int64_t current_ns)
{
	charge(log, account, pause_ns, 0, current_ns);
	log->pauses++;
	log->buckets[MIN(lround(log2((double)MAX(pause_ns, 1)) * BUCKETS_PER_DOUBLING),
			 PAUSE_BUCKETS - 1)]++;
	log->longest_pause_ns = MAX(log->longest_pause_ns, pause_ns);
	account->paused_ns += pause_ns;
	log->most_paused_ns = MAX(log->most_paused_ns, account->paused_ns);
}

void costs_add_mend(CostLog *log, CostAccount *account, int64_t lost_ns, int64_t current_ns)
{
	charge(log, account, lost_ns, 0, current_ns);
}

void costs_add_ticks(CostLog *log, CostAccount *account, uint64_t count, int64_t lost_ns,
		     int64_t current_ns)
{
	charge(log, account, lost_ns, 0, current_ns);
	log->ticks += count;
}

void costs_renew_budget(CostLog *log)
{
	log->over_budget = false;
	log->edge_overload = 0;
	log->period++;
}

void costs_reset_totals(CostLog *log)
{
	*log = (CostLog){ .over_budget = log->over_budget,
			  .period = log->period,
			  .epoch = log->epoch + 1 };
}

double costs_median_pause_ns(const CostLog *log)
{
	uint64_t seen = 0;
	int bucket = 0;
	while ((seen += log->buckets[bucket]) * 2 < log->pauses)
		bucket++;
	return MIN(exp2((double)bucket / BUCKETS_PER_DOUBLING), (double)log->longest_pause_ns);
}
