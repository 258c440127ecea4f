#include "window/breakpoints.h"

#include "process/task.h"

enum { MAX_ATTEMPTS = 4, MAX_GENERATIONS = 64 };

/* What a thread's children inherit: nothing before the first time, and all after the second. */
typedef struct {
	int64_t none_until_ns, all_from_ns;
} Legacy;

static const Legacy has_all = { 0, 0 }, is_doubtful = { 0, INT64_MAX };

typedef struct {
	ArmedProcess *process;
	const GPtrArray *sites;
	int64_t began_ns;
	GHashTable *legacies; /* by tid */
	GArray *doubtful; /* of pid_t */
} Attempt;

static void note_legacy(Attempt *attempt, pid_t tid, Legacy legacy)
{
	g_hash_table_insert(attempt->legacies, GINT_TO_POINTER(tid),
			    g_memdup2(&legacy, sizeof legacy));
}

static bool arm_thread(Attempt *attempt, pid_t tid)
{
	Legacy legacy = { now_ns(), INT64_MAX };
	for_each (const EdgeSite, site, attempt->sites) {
		if (site->breakpoints &&
		    !edge_events_break(site->events, tid, site->address, site->breakpoints)) {
			int cause = errno;
			note_legacy(attempt, tid, legacy);
			return (errno = cause) == ESRCH;
		}
	}
	legacy.all_from_ns = now_ns() + BIRTH_NS;
	note_legacy(attempt, tid, legacy);
	return true;
}

/* Arms those that certainly inherited nothing, and counts them. */
static bool arm_newborns(Attempt *attempt, bool is_last_chance, size_t *armed)
{
	g_autoptr(GArray) births = edge_events_peek_births(attempt->process->arming->events);
	for (size_t i = 0; i < births->len; i++) {
		const Notice *birth = &g_array_index(births, Notice, i);
		if (birth->pid != attempt->process->pid || birth->time_ns < attempt->began_ns ||
		    g_hash_table_contains(attempt->legacies, GINT_TO_POINTER(birth->tid)))
			continue;
		const Legacy *parent =
			g_hash_table_lookup(attempt->legacies, GINT_TO_POINTER(birth->parent.tid));
		if (parent && birth->time_ns > parent->all_from_ns) {
			note_legacy(attempt, birth->tid, has_all);
		} else if (!parent || birth->time_ns >= parent->none_until_ns || is_last_chance) {
			note_legacy(attempt, birth->tid, is_doubtful);
			g_array_append_val(attempt->doubtful, birth->tid);
		} else if (arm_thread(attempt, birth->tid)) {
			++*armed;
		} else {
			return false;
		}
	}
	return true;
}

static bool arm_all(Attempt *attempt)
{
	g_autoptr(GArray) tids = list_threads(attempt->process->pid);
	for (size_t i = 0; i < tids->len; i++)
		if (!arm_thread(attempt, g_array_index(tids, pid_t, i)))
			return false;
	/* It is over once a pass finds nobody, although the last to be armed had time to spawn. */
	for (size_t pass = 0, empty_passes = 0; pass <= MAX_GENERATIONS && empty_passes < 2;
	     pass++) {
		size_t armed = 0;
		if (empty_passes)
			sleep_until(now_ns() + BIRTH_NS);
		if (!arm_newborns(attempt, pass == MAX_GENERATIONS, &armed))
			return false;
		empty_passes = armed ? 0 : empty_passes + 1;
	}
	return true;
}

bool window_breakpoints_set(ArmedProcess *process, const GPtrArray *sites)
{
	g_autoptr(GHashTable) legacies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GArray) doubtful = g_array_new(FALSE, FALSE, sizeof(pid_t));
	for (int tries = 0; !tries || (doubtful->len && tries < MAX_ATTEMPTS); tries++) {
		for_each (const EdgeSite, site, sites) /* closing removes inherited copies too */
			if (site->breakpoints)
				g_array_set_size(site->breakpoints, 0);
		g_hash_table_remove_all(legacies);
		g_array_set_size(doubtful, 0);
		if (!arm_all(&(Attempt){ process, sites, now_ns(), legacies, doubtful }))
			return false;
	}
	for (size_t i = 0; i < doubtful->len; i++)
		armed_process_add_thread(process, g_array_index(doubtful, pid_t, i))
			->blind_until_ns = NEVER_WATCHED;
	process->has_unwatched_threads |= doubtful->len > 0;
	return true;
}
