/* How long the pauses were, in constant memory. */
#pragma once

#include "base/base.h"

enum { PAUSE_BUCKETS = 1024 };

/* For one thread */
typedef struct {
	int64_t total_ns;
	int64_t paid_off_ns; /* when its recent pauses will have been earned by time left alone */
	uint32_t period;
} PauseAccount;

typedef struct {
	uint64_t count;
	uint32_t buckets[PAUSE_BUCKETS];
	int64_t longest_ns, most_for_a_thread_ns;
	bool over_budget;
	uint32_t period; /* rises when the budget starts afresh */
} PauseLog;

/* Sets over_budget if this thread has lately been paused for more than 5% of the time. */
void pause_log_add(PauseLog *log, PauseAccount *account, int64_t pause_ns, int64_t current_ns);
void pause_log_renew_budget(PauseLog *log);
/* To within 2%. */
double pause_log_median_ns(const PauseLog *log);
