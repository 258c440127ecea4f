#include "record/sampler.h"

#include "record/warnings.h"

enum { SPARE_SITES = 4096 };
/* A wait that misses no more of either end of the run has lasted throughout. */
enum { MARGIN_ONE_PART_IN = 10 };

typedef struct {
	uint64_t turn;
	TaskSite *site; /* the last at which it was seen; may be NULL */
	bool is_there;
	int64_t since_ns, seen_ns;
} Track;

static void track_free(void *track)
{
	g_clear_pointer(&((Track *)track)->site, task_site_release);
	g_free(track);
}

void task_watch_clear(TaskWatch *watch)
{
	g_clear_pointer(&watch->tracks, g_hash_table_unref);
	g_clear_pointer(&watch->sites, g_hash_table_unref);
	g_clear_pointer(&watch->occupied, g_ptr_array_unref);
	*watch = (TaskWatch){ 0 };
}

static guint site_hash(const void *site)
{
	return ((const TaskSite *)site)->stack->hash;
}

static gboolean sites_equal(const void *left, const void *right)
{
	const TaskSite *a = left, *b = right;
	return a->stack == b->stack && a->creator == b->creator && a->own == b->own &&
	       a->is_ready == b->is_ready && a->is_on_thread == b->is_on_thread &&
	       !g_strcmp0(a->reason, b->reason);
}

static TaskSite *site_of(WatchedProcess *process, const TaskPlace *place)
{
	Recording *recording = process->sampler->recording;
	g_autoptr(RawStack) stack =
		recording_stack(recording, place->locations, place->count, place->end);
	g_autoptr(RawStack) creator =
		place->created_by.image
			? recording_stack(recording, &place->created_by, 1, END_ROOT)
			: NULL;
	TaskSite wanted = { process->record,	   stack,      creator,
			    (char *)place->reason, place->own, place->is_ready,
			    place->is_on_thread };
	TaskSite *site = g_hash_table_lookup(process->tasks.sites, &wanted);
	if (!site)
		g_hash_table_add(process->tasks.sites, site = task_site_copy(&wanted));
	return site;
}

static void count(TaskWatch *watch, Track *track)
{
	track->seen_ns = watch->shot_ns;
	watch->seen++;
	TaskSite *site = track->site;
	if (!track->is_there)
		return;
	if (!site->tasks++)
		g_ptr_array_add(watch->occupied, site);
	site->old_tasks += (track->since_ns - watch->began_ns) * MARGIN_ONE_PART_IN <=
			   watch->shot_ns - watch->began_ns;
}

static bool stays(void *context, uint64_t id, uint64_t turn)
{
	TaskWatch *watch = &((WatchedProcess *)context)->tasks;
	Track *track = g_hash_table_lookup(watch->tracks, GSIZE_TO_POINTER(id));
	if (!track || (track->turn != turn && track->seen_ns != watch->shot_ns))
		return false;
	if (track->seen_ns != watch->shot_ns)
		count(watch, track);
	return true;
}

static void add(void *context, uint64_t id, uint64_t turn, const TaskPlace *place)
{
	WatchedProcess *process = context;
	TaskWatch *watch = &process->tasks;
	Track *track = g_hash_table_lookup(watch->tracks, GSIZE_TO_POINTER(id));
	if (!track)
		g_hash_table_insert(watch->tracks, GSIZE_TO_POINTER(id), track = g_new0(Track, 1));
	if (track->seen_ns == watch->shot_ns)
		return;
	if (track->is_there)
		track->site->history.departures++;
	if (place) {
		g_clear_pointer(&track->site, task_site_release);
		track->site = g_rc_box_acquire(site_of(process, place));
	}
	*track = (Track){ turn, track->site, place != NULL, watch->shot_ns };
	count(watch, track);
}

static gboolean has_ended(void *id, void *value, void *watch)
{
	const Track *track = value;
	if (track->seen_ns == ((TaskWatch *)watch)->shot_ns)
		return false;
	if (track->site) {
		track->site->history.departures += track->is_there;
		track->site->history.endings++;
	}
	return true;
}

static gboolean is_empty(void *site, void *unused, void *nothing)
{
	return !((TaskSite *)site)->tasks;
}

/* A program that exits ends its tasks first, which is no sign that they were at work. */
static void note_unbroken(const TaskWatch *watch, TaskSite *site)
{
	if (site->old_tasks < site->history.unbroken &&
	    (watch->shot_ns - site->unbroken_ns) * MARGIN_ONE_PART_IN <
		    watch->shot_ns - watch->began_ns)
		return;
	site->history.unbroken = site->old_tasks;
	site->unbroken_ns = watch->shot_ns;
}

static void record_sites(WatchedProcess *process)
{
	TaskWatch *watch = &process->tasks;
	if (watch->seen < g_hash_table_size(watch->tracks))
		g_hash_table_foreach_remove(watch->tracks, has_ended, watch);
	if (g_hash_table_size(watch->sites) > 2 * watch->occupied->len + SPARE_SITES)
		g_hash_table_foreach_remove(watch->sites, is_empty, NULL);
	for_each (TaskSite, site, watch->occupied) {
		recording_add_tasks(process->sampler->recording, site);
		note_unbroken(watch, site);
		site->tasks = site->old_tasks = 0;
	}
	g_ptr_array_set_size(watch->occupied, 0);
}

static void warn_of(const WatchedProcess *process, TasksResult result)
{
	if (result == TASKS_TOO_MANY)
		sampler_warn(
			process->sampler, WARNING_UNSEEN_WAITS,
			"Process %d has more than the limit of %d goroutines or tasks, so their waits are not seen.",
			process->record->pid, MAX_TASKS);
	else if (result == TASKS_UNREADABLE)
		sampler_warn(
			process->sampler, WARNING_UNSEEN_WAITS,
			"The goroutines of process %d are not laid out as stackshot expects, so their waits are not seen.",
			process->record->pid);
}

void look_at_tasks(WatchedProcess *process)
{
	Sampler *sampler = process->sampler;
	TaskWatch *watch = &process->tasks;
	Runtime *runtime = process->program.runtime;
	if (!runtime || watch->shot_ns == sampler->shot_ns || sampler->recording->undecided ||
	    !runtime_may_have_tasks(runtime))
		return;
	if (!watch->sites || watch->program != process->program.number) {
		task_watch_clear(watch);
		*watch = (TaskWatch){
			g_hash_table_new_full(site_hash, sites_equal,
					      (GDestroyNotify)task_site_release, NULL),
			g_hash_table_new_full(NULL, NULL, NULL, track_free),
			g_ptr_array_new(),
			process->program.number,
		};
	}
	watch->shot_ns = sampler->shot_ns;
	watch->seen = 0;
	if (!g_hash_table_size(watch->sites))
		watch->began_ns = sampler->shot_ns;
	TasksResult result = runtime_read_tasks(runtime, &(TaskSink){ stays, add, process });
	if (watch->seen || result == TASKS_READ)
		record_sites(process);
	warn_of(process, result);
}
