#include "record/pause_log.h"

#include <math.h>

enum { BUCKETS_PER_DOUBLING = 24, BUDGET_ONE_PART_IN = 20, PAUSES_IN_A_CLUSTER = 6 };
/* Lets a few long pauses pass, such as a busy machine causes. Random gaps make clusters, too. */
#define OVERDRAFT_NS (15 * NS_PER_MS)

void pause_log_add(PauseLog *log, PauseAccount *account, int64_t pause_ns, int64_t current_ns)
{
	log->count++;
	log->buckets[MIN(lround(log2((double)MAX(pause_ns, 1)) * BUCKETS_PER_DOUBLING),
			 PAUSE_BUCKETS - 1)]++;
	log->longest_ns = MAX(log->longest_ns, pause_ns);
	account->total_ns += pause_ns;
	log->most_for_a_thread_ns = MAX(log->most_for_a_thread_ns, account->total_ns);

	if (account->period != log->period || account->paid_off_ns < current_ns)
		account->paid_off_ns = current_ns;
	account->period = log->period;
	int64_t overdraft_ns = MAX(OVERDRAFT_NS, PAUSES_IN_A_CLUSTER * pause_ns);
	account->paid_off_ns += pause_ns * BUDGET_ONE_PART_IN;
	if (account->paid_off_ns - current_ns > overdraft_ns * BUDGET_ONE_PART_IN)
		log->over_budget = true;
}

void pause_log_renew_budget(PauseLog *log)
{
	log->over_budget = false;
	log->period++;
}

double pause_log_median_ns(const PauseLog *log)
{
	uint64_t seen = 0;
	int bucket = 0;
	while ((seen += log->buckets[bucket]) * 2 < log->count)
		bucket++;
	return MIN(exp2((double)bucket / BUCKETS_PER_DOUBLING), (double)log->longest_ns);
}
