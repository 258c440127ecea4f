/* Acts on what the perf events report, in the order in which it happened. */
#include "window/watch.h"

ArmedProcess *window_watch_adopt(WindowWatch *watch, pid_t pid, GError **error)
{
	ArmedProcess *process = armed_process_open(&watch->arming, pid, error);
	if (process)
		g_hash_table_insert(watch->processes, GINT_TO_POINTER(pid), process);
	return process;
}

void window_watch_give_up(WindowWatch *watch, ArmedProcess *process, const GError *error)
{
	window_pairs_abandon(watch->pairs, process->pid, 0, now_ns());
	armed_process_disarm(process);
	process->failed = true;
	if (!watch->was_armed && !watch->error)
		watch->error = g_error_copy(error);
	if (!watch->unwatched)
		watch->unwatched = g_strdup(error->message);
}

static int64_t note_lateness(WindowWatch *watch, int64_t since_ns)
{
	int64_t armed_ns = now_ns();
	watch->late_armings++;
	watch->latest_ns = MAX(watch->latest_ns, armed_ns - since_ns);
	return armed_ns;
}

/* A window that is open at any moment when edges went unseen cannot be trusted. */
static void note_blindness(WindowWatch *watch, ArmedProcess *process, int64_t since_ns)
{
	window_pairs_abandon(watch->pairs, process->pid, 0, since_ns);
	process->blind_until_ns = note_lateness(watch, since_ns);
}

void window_watch_search(WindowWatch *watch, ArmedProcess *process, int64_t since_ns)
{
	g_autoptr(GError) error = NULL;
	bool gained = false;
	if (process->failed)
		return;
	if (!window_sites_update(process, &gained, &error))
		window_watch_give_up(watch, process, error);
	else if (gained && since_ns && process->pid != watch->held_pid)
		note_blindness(watch, process, since_ns);
	else if (gained && !since_ns)
		process->blind_until_ns = now_ns();
	watch->missed_newborns |= process->has_unwatched_threads;
	watch->was_armed |= window_sites_with_role(process, ROLE_ENTRY | ROLE_END) &&
			    window_sites_with_role(process, ROLE_ENTRY | ROLE_BEGIN);
}

static bool uses_uprobes(const ArmedProcess *process)
{
	for_each (const EdgeSite, site, process->sites)
		if (!site->breakpoints)
			return true;
	return false;
}

/* Uprobes are not inherited, and a semaphore falls with the thread that holds it up. */
static void renew_uprobes(WindowWatch *watch, ArmedProcess *process, ArmedThread *newborn,
			  int64_t since_ns)
{
	g_autoptr(GError) error = NULL;
	bool resumed = false;
	bool windows_are_shared =
		watch->options->windows.process_scope && !watch->options->windows.during;
	if (!armed_process_cover_threads(process, &resumed, &error))
		window_watch_give_up(watch, process, error);
	else if (resumed || (newborn && uses_uprobes(process) && windows_are_shared))
		note_blindness(watch, process, since_ns);
	else if (newborn && uses_uprobes(process))
		newborn->blind_until_ns = note_lateness(watch, since_ns);
}

static void handle_hit(WindowWatch *watch, ArmedProcess *process, const Notice *notice)
{
	const EdgeSite *site = armed_process_site(process, notice->hit.address);
	const ArmedThread *thread =
		g_hash_table_lookup(process->threads, GINT_TO_POINTER(notice->tid));
	int64_t blind_until_ns = MAX(watch->blind_until_ns, process->blind_until_ns);
	window_watch_charge(watch, notice, site);
	if (!site || process->failed ||
	    notice->time_ns < MAX(blind_until_ns, thread ? thread->blind_until_ns : 0))
		return;
	Edge edge = { notice->time_ns,
		      notice->pid,
		      notice->tid,
		      site->roles,
		      notice->hit.address,
		      notice->hit.sp,
		      notice->hit.return_address };
	if (edge.roles & ROLE_LOOP && !window_sites_see_return(process, edge.return_address))
		edge.roles &= ~ROLE_LOOP;
	if (window_pairs_add(watch->pairs, &edge) && edge.roles & ROLE_ENTRY &&
	    process->learns_returns && !window_sites_with_role(process, ROLE_RETURN))
		window_sites_learn_return(process, edge.return_address);
}

static bool is_unwatched(const ArmedProcess *process, pid_t tid)
{
	const ArmedThread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
	return thread && thread->blind_until_ns == NEVER_WATCHED;
}

static void handle_fork(WindowWatch *watch, const Notice *notice)
{
	const ArmedProcess *parent = armed_process(watch, notice->parent.pid);
	if (!parent || !watch->follows_forks)
		return;
	ArmedProcess *child = armed_process_fork(parent, notice->pid, notice->time_ns);
	g_hash_table_insert(watch->processes, GINT_TO_POINTER(child->pid), child);
	g_hash_table_remove(watch->refused, GINT_TO_POINTER(child->pid));
	child->failed |= is_unwatched(parent, notice->parent.tid);
	watch->missed_newborns |= child->failed && !parent->failed;
	if (child->failed)
		return;
	renew_uprobes(watch, child, armed_process_add_thread(child, child->pid), notice->time_ns);
	if (child->sites->len < parent->sites->len)
		window_watch_search(watch, child, notice->time_ns);
}

static void handle_thread_birth(WindowWatch *watch, ArmedProcess *process, const Notice *notice)
{
	if (process->pid == watch->held_pid)
		watch->held_pid = 0;
	if (g_hash_table_contains(process->threads, GINT_TO_POINTER(notice->tid)))
		return;
	ArmedThread *thread = armed_process_add_thread(process, notice->tid);
	if (is_unwatched(process, notice->parent.tid))
		thread->blind_until_ns = NEVER_WATCHED;
	else
		renew_uprobes(watch, process, thread, notice->time_ns);
}

static void handle_exit(WindowWatch *watch, ArmedProcess *process, const Notice *notice)
{
	window_pairs_abandon(watch->pairs, notice->pid, notice->tid, notice->time_ns);
	watch->missed_newborns |= process->has_unwatched_threads;
	g_hash_table_remove(process->threads, GINT_TO_POINTER(notice->tid));
	if (g_hash_table_size(process->threads)) {
		renew_uprobes(watch, process, NULL, notice->time_ns);
		return;
	}
	window_pairs_abandon(watch->pairs, notice->pid, 0, notice->time_ns);
	g_hash_table_remove(watch->processes, GINT_TO_POINTER(notice->pid));
}

static void handle_exec(WindowWatch *watch, ArmedProcess *process, const Notice *notice)
{
	window_pairs_abandon(watch->pairs, process->pid, 0, notice->time_ns);
	armed_process_disarm(process);
	if (edge_events_end_at_exec(watch->arming.events))
		process->stuck_slots = 0;
	g_hash_table_remove_all(process->threads);
	armed_process_add_thread(process, process->pid);
}

static void handle_code(WindowWatch *watch, ArmedProcess *process, const Notice *notice)
{
	window_sites_note_code(process, notice);
	if (notice->time_ns >= process->searched_ns)
		window_watch_search(watch, process, notice->time_ns);
}

static gboolean catch_up(void *pid, void *data, void *watch)
{
	ArmedProcess *process = data;
	armed_process_list_threads(process);
	g_clear_pointer(&process->space, address_space_free); /* it may have run another program */
	renew_uprobes(watch, process, NULL, now_ns());
	window_watch_search(watch, process, 0);
	return !g_hash_table_size(process->threads);
}

static void handle_loss(WindowWatch *watch, const Notice *notice)
{
	window_pairs_abandon(watch->pairs, 0, 0, notice->time_ns);
	watch->blind_until_ns = MAX(watch->blind_until_ns, notice->lost_until_ns);
	if (notice->kind == NOTICE_LOST_CHANGES) {
		watch->lost_births = true;
		g_hash_table_foreach_remove(watch->processes, catch_up, watch);
		watch->blind_until_ns = note_lateness(watch, notice->time_ns);
	}
}

void window_watch_handle(WindowWatch *watch, const Notice *notice)
{
	ArmedProcess *process = armed_process(watch, notice->pid);
	if (notice->kind == NOTICE_LOST_HITS || notice->kind == NOTICE_LOST_CHANGES)
		handle_loss(watch, notice);
	else if (!process && notice->kind == NOTICE_BIRTH)
		handle_fork(watch, notice);
	else if (!process)
		return;
	else if (notice->kind == NOTICE_HIT)
		handle_hit(watch, process, notice);
	else if (notice->kind == NOTICE_BIRTH)
		handle_thread_birth(watch, process, notice);
	else if (notice->kind == NOTICE_EXIT)
		handle_exit(watch, process, notice);
	else if (notice->kind == NOTICE_EXEC)
		handle_exec(watch, process, notice);
	else
		handle_code(watch, process, notice);
}
