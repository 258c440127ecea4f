#include "record/sampler.h"

#include "process/access.h"
#include "record/warnings.h"

/* A search by name reads every process of the machine. It is urgent only when all are gone. */
enum { SEARCH_ONE_PART_IN = 1000, URGENT_ONE_PART_IN = 100 };
#define SHORTEST_SEARCH_GAP_NS (20 * NS_PER_MS)

/* One that has only just ended is not worth a word. */
static void warn_if_left_out(Sampler *sampler, pid_t pid, const GError *refusal)
{
	TaskStat stat;
	if (read_process_stat(pid, &stat) && !stat.has_no_user_stack && stat.state != 'Z')
		sampler_warn(sampler, WARNING_NOT_PERMITTED, "%s was left out: %s", stat.name,
			     refusal->message);
}

GArray *find_selected(Sampler *sampler, const Selector *selector, GError **error)
{
	g_autoptr(GArray) found = selector_find(selector, error);
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autoptr(GError) refusal = NULL;
	for (guint i = 0; found && i < found->len; i++) {
		pid_t pid = g_array_index(found, pid_t, i);
		g_clear_error(&refusal);
		if (sampler_find(sampler, pid) ||
		    check_target(&pid, sampler->can_look_gently, &refusal))
			g_array_append_val(pids, pid);
		else
			warn_if_left_out(sampler, pid, refusal);
	}
	if (refusal && !pids->len)
		g_propagate_error(error, g_steal_pointer(&refusal));
	return pids->len ? g_steal_pointer(&pids) : NULL;
}

static bool is_followed(const Sampler *sampler, const Selector *selector)
{
	return sampler->options->in_parts || (selector->kind == SELECT_BY_CGROUP &&
					      g_file_test(selector->text, G_FILE_TEST_IS_DIR));
}

void watch_newly_selected(Sampler *sampler)
{
	if (!sampler->options->selectors->len || sampler->shot_ns < sampler->selected.may_search_ns)
		return;
	int64_t began_ns = cpu_time_ns();
	bool goes_by_name = false;
	for_each (const Selector, selector, sampler->options->selectors) {
		g_autoptr(GArray) pids = is_followed(sampler, selector)
						 ? find_selected(sampler, selector, NULL)
						 : NULL;
		for (guint i = 0; pids && i < pids->len; i++)
			if (sampler_watch(sampler, g_array_index(pids, pid_t, i)))
				accounts_admit(sampler, g_array_index(pids, pid_t, i));
		goes_by_name |= selector->kind == SELECT_BY_NAME;
	}
	int one_part_in = !sampler->processes->len ? URGENT_ONE_PART_IN
			  : goes_by_name	   ? SEARCH_ONE_PART_IN
						   : 2 * URGENT_ONE_PART_IN;
	sampler->selected.may_search_ns =
		sampler->shot_ns +
		MAX((cpu_time_ns() - began_ns) * one_part_in, SHORTEST_SEARCH_GAP_NS);
}

bool expects_selected(const Sampler *sampler)
{
	for_each (const Selector, selector, sampler->options->selectors)
		if (is_followed(sampler, selector))
			return true;
	return false;
}
