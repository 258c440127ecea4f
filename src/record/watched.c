#include "record/sampler.h"

#include <string.h>

#include "record/warnings.h"

void roster_init(Roster *roster)
{
	*roster = (Roster){ g_ptr_array_new() };
}

void roster_clear(Roster *roster)
{
	g_ptr_array_unref(roster->active);
}

void roster_update(Sampler *sampler)
{
	for_each (WatchedProcess, process, sampler->processes)
		for_each (WatchedThread, thread, process->threads.all)
			thread_read_schedstat(thread, &(Schedstat){ 0 });
}

void roster_reset(Sampler *sampler)
{
	for_each (WatchedProcess, process, sampler->processes) {
		for_each (WatchedThread, thread, process->threads.all) {
			ThreadRecord *record = thread->record;
			record->first_seen_ns = 0;
			record->run_ns = record->runnable_ns = record->turns = 0;
			Schedstat baseline;
			thread_read_schedstat(thread, &baseline);
		}
	}
	sampler->roster.run_ns = sampler->roster.runnable_ns = 0;
}

void roster_add(WatchedThread *thread)
{
	if (!thread->life.is_active)
		g_ptr_array_add(thread->process->sampler->roster.active, thread);
	thread->life.is_active = true;
}

void roster_remove(WatchedThread *thread)
{
	if (thread->life.is_active)
		g_ptr_array_remove_fast(thread->process->sampler->roster.active, thread);
	thread->life.is_active = false;
}

void threads_init(Threads *threads)
{
	*threads = (Threads){ g_ptr_array_new(), g_hash_table_new(NULL, NULL) };
}

void threads_clear(Threads *threads)
{
	g_hash_table_unref(threads->by_tid);
	g_ptr_array_unref(threads->all);
}

WatchedThread *add_thread(WatchedProcess *process, Task task, pid_t inner_tid)
{
	Threads *threads = &process->threads;
	if (g_hash_table_contains(threads->by_tid, GINT_TO_POINTER(task.tid)))
		return NULL;
	WatchedThread *thread = g_new(WatchedThread, 1);
	*thread = (WatchedThread){ task, process, thread_record_new(process->record, task.tid),
				   .life.inner_tid = inner_tid };
	pending_init(&thread->pending);
	g_ptr_array_add(threads->all, thread);
	g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(task.tid), thread);
	threads->newest_ns = thread->life.found_ns = now_ns();
	return thread;
}

void find_new_threads(WatchedProcess *process)
{
	errno = 0;
	g_autoptr(GArray) tids = list_threads(process->record->pid);
	if (!tids->len)
		warn_of_lack_of_descriptors(process->sampler, errno);
	for (guint i = 0; i < tids->len; i++)
		add_thread(process, task_of(process->record->pid, g_array_index(tids, pid_t, i)),
			   0);
}

void forget_threads(WatchedProcess *process, bool (*release)(WatchedThread *thread))
{
	Threads *threads = &process->threads;
	guint kept = 0;
	for_each (WatchedThread, thread, threads->all) {
		if (!release(thread)) {
			threads->all->pdata[kept++] = thread;
			continue;
		}
		roster_remove(thread);
		g_hash_table_remove(threads->by_tid, GINT_TO_POINTER(thread->task.tid));
		task_close(&thread->task);
		thread_record_release(thread->record);
		g_free(thread);
	}
	g_ptr_array_set_size(threads->all, (gint)kept);
}

static bool note_failed_read(WatchedThread *thread)
{
	thread->life.is_gone |= means_gone(errno);
	warn_of_lack_of_descriptors(thread->process->sampler, errno);
	return false;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

bool thread_read_schedstat(WatchedThread *thread, Schedstat *schedstat)
{
	Sampler *sampler = thread->process->sampler;
	if (!task_read_schedstat(&thread->task, schedstat))
		return sampler->can_look_gently && note_failed_read(thread);
	ThreadRecord *record = thread->record;
	if (!record->first_seen_ns) {
		record->first_seen_ns = now_ns();
		if (was_born_since_last_shot(thread, schedstat))
			sampler->roster.runnable_ns += schedstat->runnable_ns;
	} else {
		const Schedstat *last = &thread->life.schedstat;
		uint64_t run_ns = growth(schedstat->run_ns, last->run_ns);
		uint64_t runnable_ns = growth(schedstat->runnable_ns, last->runnable_ns);
		record->turns += growth(schedstat->times_scheduled, last->times_scheduled);
		record->run_ns += run_ns;
		record->runnable_ns += runnable_ns;
		sampler->roster.run_ns += run_ns;
		sampler->roster.runnable_ns += runnable_ns;
	}
	thread->life.schedstat = *schedstat;
	return true;
}

bool thread_read_stat(WatchedThread *thread, TaskStat *stat)
{
	if (!task_read_stat(&thread->task, stat))
		return note_failed_read(thread);
	thread->life.is_zombie = strchr("ZX", stat->state);
	thread->life.is_real_time = stat->is_real_time;
	thread->life.cpu = stat->cpu;
	thread->task.busy |= stat->state == 'R';
	memcpy(thread->record->name, stat->name, sizeof stat->name);
	ProcessRecord *process = thread->process->record;
	if (!process->start_ticks && thread->task.tid == thread->task.pid)
		process->start_ticks = stat->start_time;
	process->ppid = process->ppid ? process->ppid : stat->ppid;
	return true;
}

pid_t thread_inner_tid(WatchedThread *thread)
{
	if (!thread->life.inner_tid)
		thread->life.inner_tid = task_inner_tid(&thread->task);
	return thread->life.inner_tid;
}

void thread_note_seen(WatchedThread *thread)
{
	thread->record->last_seen_ns = thread->process->sampler->shot_ns;
}
