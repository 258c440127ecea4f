/* Watches the processes that a name, a pid file or a cgroup stands for, also as they come and go.
 */
#pragma once

#include "process/selector.h"
#include "record/parts.h"

/* Of a run */
typedef struct {
	int64_t may_search_ns;
} Selected;

/* At the start: of pid_t, those that can be sampled. Fails if none can, and warns of the others. */
GArray *find_selected(Sampler *sampler, const Selector *selector, GError **error);
/* After a shot. */
void watch_newly_selected(Sampler *sampler);
/* Whether the run goes on even with no process. */
bool expects_selected(const Sampler *sampler);
