#include "window/process.h"

#include <unistd.h>

#include "process/task.h"
#include "window/breakpoints.h"

enum { MAX_LISTING_ROUNDS = 8 };

EdgeSite *edge_site_new(const Arming *arming, LoadedImage code, uint64_t address)
{
	EdgeSite *site = g_new(EdgeSite, 1);
	*site = (EdgeSite){
		.address = address, .code = code, .planned_ns = now_ns(), .events = arming->events
	};
	g_ref_count_init(&site->references);
	if (code.image)
		image_ref(code.image);
	return site;
}

void edge_site_unref(void *data)
{
	EdgeSite *site = data;
	if (!g_ref_count_dec(&site->references))
		return;
	if (site->breakpoints) {
		edge_events_collect_losses(site->events, site->breakpoints);
		g_array_unref(site->breakpoints);
	}
	image_unref(site->code.image);
	g_free(site);
}

static void thread_free(void *data)
{
	ArmedThread *thread = data;
	g_hash_table_unref(thread->uprobes);
	g_free(thread);
}

ArmedThread *armed_process_add_thread(ArmedProcess *process, pid_t tid)
{
	ArmedThread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
	if (thread)
		return thread;
	thread = g_new(ArmedThread, 1);
	*thread = (ArmedThread){ tid, g_hash_table_new_full(NULL, NULL, NULL,
							    (GDestroyNotify)uprobe_close) };
	g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

static void clear_loaded_image(void *loaded)
{
	image_unref(((LoadedImage *)loaded)->image);
}

static ArmedProcess *process_new(const Arming *arming, pid_t pid, GArray *trackers)
{
	ArmedProcess *process = g_new(ArmedProcess, 1);
	*process = (ArmedProcess){ arming,
				   pid,
				   g_hash_table_new_full(NULL, NULL, NULL, thread_free),
				   trackers,
				   g_ptr_array_new_with_free_func(edge_site_unref),
				   g_array_new(FALSE, FALSE, sizeof(LoadedImage)) };
	g_array_set_clear_func(process->searched, clear_loaded_image);
	return process;
}

void armed_process_free(void *data)
{
	ArmedProcess *process = data;
	g_hash_table_unref(process->threads);
	g_array_unref(process->trackers);
	g_ptr_array_unref(process->sites);
	g_array_unref(process->searched);
	address_space_free(process->space);
	g_free(process);
}

/* A thread that is born meanwhile may be tracked twice, which only repeats its notices. */
static bool track_threads(ArmedProcess *process)
{
	bool found_more = true;
	for (int round = 0; found_more && round < MAX_LISTING_ROUNDS; round++) {
		g_autoptr(GArray) tids = list_threads(process->pid);
		found_more = false;
		for (size_t i = 0; i < tids->len; i++) {
			pid_t tid = g_array_index(tids, pid_t, i);
			if (g_hash_table_contains(process->threads, GINT_TO_POINTER(tid)))
				continue;
			found_more = true;
			if (edge_events_track(process->arming->events, tid, process->trackers))
				armed_process_add_thread(process, tid);
			else if (errno != ESRCH)
				return false;
		}
	}
	return true;
}

static bool explain_failure(const ArmedProcess *process, GError **error)
{
	int cause = errno;
	g_autofree char *refusal = perf_explain_refusal(cause);
	if (cause == EMFILE)
		fail(error,
		     "cannot watch the %zu threads of process %d: each takes up to %ld descriptors; "
		     "raise `ulimit -Hn`",
		     count_threads(process->pid), process->pid,
		     (HARDWARE_SLOTS + 1) * sysconf(_SC_NPROCESSORS_ONLN) + 1);
	else if (cause == ENOSPC)
		fail(error,
		     "the hardware breakpoints of process %d are taken; end the debugger or the "
		     "other stackshot that has them, or run as root",
		     process->pid);
	else if (cause == E2BIG)
		fail(error,
		     "the threads of process %d would need more than %d uprobes; choose edges with "
		     "%d sites at most",
		     process->pid, MAX_UPROBES, HARDWARE_SLOTS);
	else
		fail(error, "cannot watch process %d for windows: %s", process->pid, refusal);
	errno = cause;
	return false;
}

ArmedProcess *armed_process_open(const Arming *arming, pid_t pid, GError **error)
{
	ArmedProcess *process = process_new(arming, pid, descriptors_new());
	if (track_threads(process)) {
		if (g_hash_table_size(process->threads))
			return process;
		errno = ESRCH;
	}
	int cause = errno;
	g_array_set_size(process->trackers, 0); /* explaining takes descriptors too */
	explain_failure(process, error);
	armed_process_free(process);
	errno = cause;
	return NULL;
}

ArmedProcess *armed_process_fork(const ArmedProcess *parent, pid_t pid, int64_t time_ns)
{
	ArmedProcess *child = process_new(parent->arming, pid, g_array_ref(parent->trackers));
	armed_process_add_thread(child, pid);
	child->learns_returns = parent->learns_returns;
	child->failed = parent->failed;
	child->stuck_slots = parent->stuck_slots;
	for_each (EdgeSite, site, parent->sites) {
		if (time_ns < site->planned_ns)
			continue;
		child->failed |= time_ns < site->armed_ns; /* it may or may not have this one */
		g_ref_count_inc(&site->references);
		g_ptr_array_add(child->sites, site);
	}
	for (size_t i = 0; child->sites->len == parent->sites->len && i < parent->searched->len;
	     i++) {
		LoadedImage loaded = g_array_index(parent->searched, LoadedImage, i);
		image_ref(loaded.image);
		g_array_append_val(child->searched, loaded);
	}
	return child;
}

void armed_process_list_threads(ArmedProcess *process)
{
	g_autoptr(GArray) tids = list_threads(process->pid);
	g_autoptr(GHashTable) before = process->threads;
	process->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	for (size_t i = 0; i < tids->len; i++) {
		void *key = GINT_TO_POINTER(g_array_index(tids, pid_t, i)), *thread;
		if (g_hash_table_steal_extended(before, key, NULL, &thread))
			g_hash_table_insert(process->threads, key, thread);
		else
			armed_process_add_thread(process, GPOINTER_TO_INT(key));
	}
}

AddressSpace *armed_process_space(ArmedProcess *process, bool refreshed)
{
	if (process->space && !refreshed)
		return process->space;
	GHashTableIter each;
	g_hash_table_iter_init(&each, process->threads);
	for (ArmedThread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);) {
		if (process->space
			    ? address_space_refresh(process->space, thread->tid)
			    : (process->space = address_space_open(
				       process->pid, thread->tid, process->arming->images)) != NULL)
			return process->space;
	}
	return NULL;
}

EdgeSite *armed_process_site(const ArmedProcess *process, uint64_t address)
{
	for_each (EdgeSite, site, process->sites)
		if (site->address == address)
			return site;
	return NULL;
}

size_t armed_process_free_slots(const ArmedProcess *process)
{
	size_t slots = HARDWARE_SLOTS - MIN(process->stuck_slots, HARDWARE_SLOTS);
	for_each (EdgeSite, site, process->sites)
		slots -= site->breakpoints && slots;
	return slots;
}

static uint64_t file_offset(Image *image, uint64_t address)
{
	const Segment *segment = address ? image_segment_at(image, address) : NULL;
	return segment ? address - segment->address + segment->offset : 0;
}

static bool add_uprobe(ArmedProcess *process, ArmedThread *thread, EdgeSite *site)
{
	/* The file is open only while a process is known to use it, and this one may be a fork. */
	AddressSpace *space = armed_process_space(process, false);
	if (space)
		address_space_image_at(space, site->address, &(LoadedImage){ 0 });
	Image *image = site->code.image;
	UprobePlace place = { image_descriptor(image),
			      file_offset(image, site->address - site->code.bias),
			      file_offset(image, site->semaphore), .silent = site->breakpoints };
	Uprobe *uprobe = uprobe_open(site->events, thread->tid, place);
	return uprobe && g_hash_table_insert(thread->uprobes, site, uprobe);
}

static gboolean has_uprobe(void *tid, void *thread, void *site)
{
	return g_hash_table_contains(((ArmedThread *)thread)->uprobes, site);
}

/* A uprobe on any one thread keeps a semaphore raised for all, while that thread lives. */
static bool raise_semaphore(ArmedProcess *process, EdgeSite *site, bool *resumed)
{
	if (g_hash_table_find(process->threads, has_uprobe, site))
		return true;
	g_autoptr(GArray) oldest_first = list_threads(process->pid);
	for (size_t i = 0; i < oldest_first->len; i++) {
		void *tid = GINT_TO_POINTER(g_array_index(oldest_first, pid_t, i));
		ArmedThread *thread = g_hash_table_lookup(process->threads, tid);
		if (thread && add_uprobe(process, thread, site))
			return *resumed = true;
		if (thread && errno != ESRCH)
			return false;
	}
	return true;
}

static bool probe_threads(ArmedProcess *process, EdgeSite *site)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, process->threads);
	for (ArmedThread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);)
		if (!has_uprobe(NULL, thread, site) && !add_uprobe(process, thread, site) &&
		    errno != ESRCH)
			return false;
	return true;
}

bool armed_process_cover_threads(ArmedProcess *process, bool *resumed, GError **error)
{
	if (!edge_events_are_in_force(process->arming->events))
		return true;
	for_each (EdgeSite, site, process->sites)
		if (site->breakpoints ? site->semaphore && !raise_semaphore(process, site, resumed)
				      : !probe_threads(process, site))
			return explain_failure(process, error);
	return true;
}

static void close_uprobes(void *tid, void *thread, void *unused)
{
	g_hash_table_remove_all(((ArmedThread *)thread)->uprobes);
}

bool armed_process_switch(ArmedProcess *process, GError **error)
{
	const EdgeEvents *events = process->arming->events;
	for_each (EdgeSite, site, process->sites)
		if (site->breakpoints)
			edge_events_switch(events, site->breakpoints);
	/* One that is merely switched off still traps. */
	if (!edge_events_are_in_force(events))
		g_hash_table_foreach(process->threads, close_uprobes, NULL);
	bool resumed;
	return armed_process_cover_threads(process, &resumed, error);
}

static bool set_breakpoints(ArmedProcess *process, GPtrArray *sites)
{
	size_t slots = armed_process_free_slots(process), taken = 0;
	for_each (EdgeSite, site, sites) {
		if (taken == slots || (site->semaphore && !BREAKPOINT_ALLOWS_UPROBE))
			continue;
		site->breakpoints = descriptors_new();
		taken++;
	}
	if (!taken || window_breakpoints_set(process, sites))
		return true;
	for_each (EdgeSite, site, sites)
		g_clear_pointer(&site->breakpoints, g_array_unref);
	return false;
}

bool armed_process_arm(ArmedProcess *process, GPtrArray *sites, GError **error)
{
	g_autoptr(GPtrArray) owned = sites;
	bool has_uprobes = edge_events_allow_uprobes(process->arming->events), resumed;
	if (!set_breakpoints(process, sites) && (!has_uprobes || errno == EMFILE))
		return explain_failure(process, error);
	for_each (EdgeSite, site, sites) {
		errno = ENOSPC;
		if (!site->breakpoints && (!has_uprobes || !site->code.image))
			return explain_failure(process, error);
	}
	size_t first_new = process->sites->len;
	for_each (EdgeSite, site, sites)
		site->armed_ns = now_ns();
	g_ptr_array_extend_and_steal(process->sites, g_steal_pointer(&owned));
	if (armed_process_cover_threads(process, &resumed, error))
		return true;
	while (process->sites->len > first_new)
		armed_process_drop_site(process, first_new);
	return false;
}

static void close_uprobe_of(void *tid, void *thread, void *site)
{
	g_hash_table_remove(((ArmedThread *)thread)->uprobes, site);
}

void armed_process_drop_site(ArmedProcess *process, size_t index)
{
	EdgeSite *site = process->sites->pdata[index];
	process->stuck_slots += site->breakpoints && !g_ref_count_compare(&site->references, 1);
	g_hash_table_foreach(process->threads, close_uprobe_of, site);
	g_ptr_array_remove_index(process->sites, index);
}

void armed_process_disarm(ArmedProcess *process)
{
	while (process->sites->len)
		armed_process_drop_site(process, 0);
	g_array_set_size(process->searched, 0);
	g_clear_pointer(&process->space, address_space_free);
	process->searched_ns = 0;
	process->learns_returns = process->lacked_slots = process->failed = false;
}
