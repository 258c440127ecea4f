#include "record/left_out.h"

#include <unistd.h>

#include "record/sampler.h"

enum { MOST_DESCENDANTS = 1000, MOST_FORKING_THREADS = 64 };
/* Of a CPU; and of a thread */
static const double NOTABLE_WORK = 0.02, LITTLE_WORK = 0.1;

static void add_children(GArray *pids, pid_t pid, const Sampler *sampler)
{
	g_autoptr(GArray) tids = list_threads(pid);
	for (guint i = 0; i < MIN(tids->len, MOST_FORKING_THREADS); i++) {
		Task task = task_of(pid, g_array_index(tids, pid_t, i));
		g_autoptr(GArray) children = task_list_children(&task);
		for (guint j = 0; j < children->len && pids->len < MOST_DESCENDANTS; j++) {
			pid_t child = g_array_index(children, pid_t, j);
			if (child != getpid() && !sampler_find(sampler, child))
				g_array_append_val(pids, child);
		}
	}
}

static GArray *list_left_out(const Sampler *sampler)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	for_each (WatchedProcess, process, sampler->processes)
		add_children(pids, process->record->pid, sampler);
	for (guint i = 0; i < pids->len; i++)
		add_children(pids, g_array_index(pids, pid_t, i), sampler);
	return pids;
}

static int64_t cpu_ns_with(const Sampler *sampler, const GArray *pids)
{
	int64_t total_ns = 0;
	for_each (WatchedProcess, process, sampler->processes)
		total_ns += reaped_cpu_ns(process->record->pid);
	for (guint i = 0; i < pids->len; i++)
		total_ns += own_cpu_ns(g_array_index(pids, pid_t, i)) +
			    reaped_cpu_ns(g_array_index(pids, pid_t, i));
	return total_ns;
}

int64_t cpu_ns_of_left_out(const Sampler *sampler)
{
	g_autoptr(GArray) pids = list_left_out(sampler);
	return cpu_ns_with(sampler, pids);
}

static bool only_supervises(const Profile *profile)
{
	uint64_t at_work = 0;
	for_each_sample (sample, profile) {
		bool rests = sample->wait == WAIT_CHILD || sample->wait == WAIT_EVENT ||
			     sample->wait == WAIT_POLL || sample->wait == WAIT_SLEEP;
		if (!sample->idle && (!rests || resource_kind(sample->resource) == RESOURCE_REPLY))
			at_work += sample->count;
	}
	return profile->samples->len && (double)at_work <= LITTLE_WORK * profile->summary.shots;
}

void warn_of_left_out_children(const Sampler *sampler, int64_t before_ns, Profile *profile)
{
	const Summary *summary = &profile->summary;
	g_autoptr(GArray) pids = list_left_out(sampler);
	double seconds = (double)(cpu_ns_with(sampler, pids) - before_ns) / 1e9;
	if (seconds > summary->cpu_seconds && seconds > NOTABLE_WORK * summary->wall_seconds &&
	    summary->shots > 1)
		warnings_add(profile->warnings, WARNING_CHILDREN_LEFT_OUT,
			     "Its children did the work (%.2g s of CPU) and were not sampled: add "
			     "--children.",
			     seconds);
	else if (pids->len && only_supervises(profile))
		warnings_add(profile->warnings, WARNING_CHILDREN_LEFT_OUT,
			     "It only waited, and %u child process%s not sampled: add --children.",
			     pids->len, pids->len == 1 ? " was" : "es were");
}
