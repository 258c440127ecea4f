#include "record/watched.h"

#include <string.h>

#include "process/access.h"
#include "record/debts.h"
#include "record/ticks.h"

/* The target's own mmap calls wait while its maps are read. */
enum { VAIN_REFRESH_ONE_PART_IN = 50 };

static void thread_free(void *element)
{
	WatchedThread *thread = element;
	write_off_debts(thread, END_MISSED);
	stop_ticking(thread);
	if (thread->is_active)
		g_ptr_array_remove_fast(thread->process->sampler->active, thread);
	set_resting_row(thread, NULL);
	task_close(&thread->task);
	g_ptr_array_unref(thread->owed);
	g_array_unref(thread->owed_blocked);
	thread_record_release(thread->record);
	g_free(thread);
}

WatchedProcess *watched_process_new(Sampler *sampler, pid_t pid)
{
	WatchedProcess *process = g_new0(WatchedProcess, 1);
	process->sampler = sampler;
	process->record = process_record_new(pid);
	process->threads = g_ptr_array_new();
	process->threads_by_tid = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	process->has_live_threads = true;
	return process;
}

static void close_program(WatchedProcess *process)
{
	g_clear_pointer(&process->runtime, runtime_free);
	g_clear_pointer(&process->jit, jit_map_free);
	g_clear_pointer(&process->space, address_space_free);
}

void watched_process_free(WatchedProcess *process)
{
	g_hash_table_unref(process->threads_by_tid);
	g_ptr_array_unref(process->threads);
	close_program(process);
	process_record_release(process->record);
	g_free(process);
}

void find_new_threads(WatchedProcess *process)
{
	g_autoptr(GArray) tids = list_threads(process->record->pid);
	for (guint i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		if (g_hash_table_contains(process->threads_by_tid, GINT_TO_POINTER(tid)))
			continue;
		WatchedThread *thread = g_new0(WatchedThread, 1);
		thread->task = task_of(process->record->pid, tid);
		thread->process = process;
		thread->stack_extent.tid = tid;
		thread->record = thread_record_new(process->record, tid);
		thread->inner_tid = process->in_pid_namespace ? task_inner_tid(&thread->task) : tid;
		thread->owed = g_ptr_array_new_with_free_func((GDestroyNotify)row_release);
		thread->owed_blocked = g_array_new(FALSE, FALSE, sizeof(BlockedDebt));
		g_ptr_array_add(process->threads, thread);
		g_hash_table_insert(process->threads_by_tid, GINT_TO_POINTER(tid), thread);
		process->maps_are_stale = true;
	}
}

void forget_gone_threads(WatchedProcess *process)
{
	guint kept = 0;
	process->has_live_threads = false;
	for_each (WatchedThread, thread, process->threads) {
		if (thread->is_gone && !thread->is_paused) {
			g_hash_table_remove(process->threads_by_tid,
					    GINT_TO_POINTER(thread->task.tid));
			continue;
		}
		process->threads->pdata[kept++] = thread;
		process->has_live_threads |= !thread->is_zombie || thread->is_paused;
	}
	g_ptr_array_set_size(process->threads, (gint)kept);
}

static bool note_failed_read(WatchedThread *thread)
{
	thread->is_gone |= errno == ESRCH || errno == ENOENT;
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
	} else {
		uint64_t run_ns = growth(schedstat->run_ns, thread->last_schedstat.run_ns);
		uint64_t runnable_ns =
			growth(schedstat->runnable_ns, thread->last_schedstat.runnable_ns);
		record->run_ns += run_ns;
		record->runnable_ns += runnable_ns;
		sampler->run_ns += run_ns;
		sampler->runnable_ns += runnable_ns;
	}
	thread->last_schedstat = *schedstat;
	return true;
}

bool thread_read_stat(WatchedThread *thread, TaskStat *stat)
{
	if (!task_read_stat(&thread->task, stat))
		return note_failed_read(thread);
	thread->is_zombie = strchr("ZX", stat->state);
	memcpy(thread->record->name, stat->name, sizeof stat->name);
	ProcessRecord *process = thread->process->record;
	process->ppid = process->ppid ? process->ppid : stat->ppid;
	return true;
}

static void open_memory(WatchedThread *thread)
{
	WatchedProcess *process = thread->process;
	Sampler *sampler = process->sampler;
	Task *task = &thread->task;
	if (task_is_32_bit(task)) {
		sampler_warn(sampler, "32_bit",
			     "%s (pid %d) is a 32-bit program, so its samples have "
			     "no stacks; use gdb or eu-stack for it",
			     thread->record->name, task->pid);
		return;
	}
	process->space = address_space_open(task->pid, task->tid, sampler->images);
	if (process->space)
		return;
	/* Anything but a refusal may pass: the thread may be exiting, or amid an exec. */
	bool refused = errno == EACCES || errno == EPERM;
	TaskStat stat;
	process->is_opened = refused && task_read_stat(task, &stat) && !stat.has_no_user_stack;
	if (process->is_opened) {
		g_autofree char *cause = task_explain_denial(task);
		sampler_warn(sampler, "not_permitted",
			     "the samples of %s (pid %d) have no stacks: %s", thread->record->name,
			     task->pid, cause);
	}
}

static void open_program(WatchedThread *thread)
{
	WatchedProcess *process = thread->process;
	Sampler *sampler = process->sampler;
	close_program(process);
	process->is_opened = true;
	process->programs++;
	process->maps_are_stale = false;
	process->refreshed_ns = process->may_refresh_ns = process->code_replaced_ns = now_ns();
	open_memory(thread);
	process_record_refresh(process->record, &thread->task);

	g_auto(Task) leader = task_of(thread->task.pid, thread->task.pid);
	pid_t inner_pid = task_inner_tid(&leader);
	process->in_pid_namespace = inner_pid != leader.pid;
	for_each (WatchedThread, each, process->threads) {
		each->inner_tid =
			process->in_pid_namespace ? task_inner_tid(&each->task) : each->task.tid;
		each->thread_pointer = 0;
	}
	if (!process->space)
		return;
	if (sampler->runtimes)
		process->runtime = runtime_new(sampler->runtimes, process->space);
	process->jit =
		jit_map_new(process->space, inner_pid, process->record->command, sampler->pool);
}

bool confirm_program(WatchedThread *thread, const TaskStat *stat)
{
	WatchedProcess *process = thread->process;
	if (stat->has_no_user_stack)
		return true;
	ProgramMark mark = stat->program;
	/* The flag is set in every thread but the main one. */
	if (thread->task.tid != thread->task.pid)
		mark.forked_without_exec = process->program.forked_without_exec;
	if (process->is_opened && same_program(&mark, &process->program))
		return true;
	process->program = mark;
	open_program(thread);
	return false;
}

void open_watched_process(WatchedProcess *process)
{
	for_each (WatchedThread, thread, process->threads) {
		Schedstat baseline;
		TaskStat stat;
		thread_read_schedstat(thread, &baseline);
		if (!process->is_opened && thread_read_stat(thread, &stat))
			confirm_program(thread, &stat);
	}
}

bool refresh_maps(WatchedThread *thread)
{
	WatchedProcess *process = thread->process;
	int64_t began_ns = now_ns();
	if (began_ns < process->may_refresh_ns)
		return false;
	uint32_t generation = address_space_generation(process->space);
	bool refreshed = address_space_refresh(process->space, thread->task.tid);
	process_record_refresh(process->record, &thread->task);
	process->maps_are_stale = false;
	process->refreshed_ns = now_ns();
	if (generation == address_space_generation(process->space))
		process->may_refresh_ns =
			began_ns + (process->refreshed_ns - began_ns) * VAIN_REFRESH_ONE_PART_IN;
	return refreshed;
}

pid_t outer_tid(const WatchedProcess *process, pid_t inner_tid)
{
	if (!process->in_pid_namespace)
		return inner_tid;
	for_each (WatchedThread, thread, process->threads)
		if (thread->inner_tid == inner_tid)
			return thread->task.tid;
	return 0;
}

void activate(WatchedThread *thread)
{
	if (!thread->is_active)
		g_ptr_array_add(thread->process->sampler->active, thread);
	thread->is_active = true;
}

void set_resting_row(WatchedThread *thread, Row *row)
{
	Row *old = thread->resting_row;
	thread->resting_row = row ? g_rc_box_acquire(row) : NULL;
	if (old)
		row_release(old);
}
