#include "record/pausing.h"

#include "capture/transfers.h"
#include "process/access.h"
#include "record/debts.h"
#include "record/watched.h"

/* So at most one sample in this many is affected by a pause from another CPU. */
enum { VISITS_AFTER_FAILED_TRIAL = 200 };
#define RETRY_AFTER_REFUSAL_NS NS_PER_S
/* A stop that takes longer has had to wait for something other than us. */
#define PROMPT_STOP_NS (150 * NS_PER_US)

bool is_spared(const WatchedThread *thread)
{
	return thread->process->sampler->shot_ns <
	       MAX(thread->spared_until_ns, thread->risky_until_ns);
}

static void note_refusal(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	bool is_traced;
	g_autofree char *cause = task_explain_refused_pause(&thread->task, &is_traced);
	if (!cause)
		return;
	thread->spared_until_ns = now_ns() + RETRY_AFTER_REFUSAL_NS;
	sampler_warn(sampler, is_traced ? "already_traced" : "cannot_pause",
		     "process %d cannot be paused, so running threads have stacks only if perf "
		     "events are allowed: %s",
		     thread->task.pid, cause);
}

static void unlist_seized(Sampler *sampler, pid_t tid)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sampler->seized_lock);
	g_hash_table_remove(sampler->seized, GINT_TO_POINTER(tid));
}

bool begin_pause(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	thread->before_pause = thread->last_schedstat;
	if (!pause_request(&thread->pause, thread->task.pid, thread->task.tid)) {
		if (errno != ESRCH)
			note_refusal(thread);
		return false;
	}
	thread->is_paused = true;
	thread->pause_kind = PAUSE_ORDINARY;
	thread->last_pending_ns = thread->pause.requested_ns;
	activate(thread);
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sampler->seized_lock);
	g_hash_table_insert(sampler->seized, GINT_TO_POINTER(thread->task.tid),
			    GINT_TO_POINTER(thread->task.pid));
	return true;
}

static void close_pause(WatchedThread *thread)
{
	thread->is_paused = false;
	unlist_seized(thread->process->sampler, thread->task.tid);
}

/* Time that the thread spent running or queueing before it stopped is no part of the pause. */
static int64_t time_of_stop(WatchedThread *thread, int64_t noticed_ns)
{
	int64_t requested_ns = thread->pause.requested_ns;
	Schedstat now;
	if (noticed_ns - requested_ns < PROMPT_STOP_NS || !thread_read_schedstat(thread, &now))
		return requested_ns;
	const Schedstat *before = &thread->before_pause;
	int64_t stopped_ns = requested_ns + (int64_t)(now.run_ns - before->run_ns) +
			     (int64_t)(now.runnable_ns - before->runnable_ns);
	return CLAMP(stopped_ns, thread->last_pending_ns, noticed_ns);
}

bool has_stopped(WatchedThread *thread)
{
	int64_t polled_ns = now_ns();
	switch (pause_poll(&thread->pause)) {
	case PAUSE_STOPPED:
		thread->stopped_ns = time_of_stop(thread, polled_ns);
		return true;
	case PAUSE_GONE:
		close_pause(thread);
		return false;
	default:
		thread->last_pending_ns = polled_ns;
		return false;
	}
}

static void note_shortened_transfer(WatchedThread *thread, const Syscall *call)
{
	Sampler *sampler = thread->process->sampler;
	sampler->shortened_transfers++;
	thread->spared_until_ns = INT64_MAX;
	sampler_warn(sampler, "short_transfer",
		     "a pause cut short a %s in thread %d (%s), which was not paused again; "
		     "--no-pause avoids this",
		     syscall_name(call->number), thread->task.tid, thread->record->name);
}

bool copy_paused(Walk *walk, Syscall *call, GByteArray *buffer)
{
	WatchedThread *thread = walk->thread;
	Pause *pause = &thread->pause;
	AddressSpace *space = thread->process->space;
	if (!pause->has_registers || !space)
		return false;
	registers_from_ptrace(&pause->registers, &walk->snapshot, call);
	if (transfer_was_shortened(&thread->task, space, call, syscall_result(&pause->registers)))
		note_shortened_transfer(thread, call);
	walk_copy(walk, buffer, pause_read, pause);
	return true;
}

void end_pause(WatchedThread *thread)
{
	/* Taken first, as the thread may preempt us the moment that it is free. */
	int64_t released_ns = now_ns();
	if (pause_release(&thread->pause))
		close_pause(thread);
	pause_log_add(&thread->process->sampler->pauses, &thread->paused,
		      released_ns - thread->stopped_ns, released_ns);
}

/* A thread that we free from its own CPU resumes on an idle one, most often the one that we left
 * and would now go back to. */
static void follow_to_new_cpu(WatchedThread *thread)
{
	cpu_set_t *busy = &thread->process->sampler->busy_cpus;
	int *cpu = &thread->chase.cpu;
	TaskStat stat;
	if (thread->pause_kind != PAUSE_ORDINARY || !thread_read_stat(thread, &stat))
		return;
	CPU_CLR(*cpu, busy);
	*cpu = stat.cpu;
	CPU_SET(*cpu, busy);
}

static void collect(WatchedThread *thread)
{
	g_auto(Walk) walk = { thread };
	Syscall call;
	bool copied = copy_paused(&walk, &call, thread->process->sampler->stack_buffer);
	const uint64_t *registers = walk.snapshot.registers.values;
	bool was_blocked = thread->pause_kind == PAUSE_WHILE_BLOCKED && walk.snapshot.in_syscall;
	if (was_blocked)
		thread_read_schedstat(thread, &thread->resting);
	end_pause(thread);
	follow_to_new_cpu(thread);
	if (thread->pause_kind == PAUSE_ON_TRIAL && walk.snapshot.in_syscall) {
		thread->chase.visits_owed = VISITS_AFTER_FAILED_TRIAL;
		/* It now stands where the pause left it, which is no fair spot. */
		thread_read_schedstat(thread, &thread->chase.when_displaced);
		return;
	}

	g_autoptr(RawStack) stack = copied ? walk_finish(&walk) : NULL;
	if (stack && was_blocked)
		pay_blocked(thread, stack, registers[REGISTER_SP], registers[REGISTER_PC],
			    thread->stopped_ns);
	else if (stack && thread->pause_kind != PAUSE_WHILE_BLOCKED)
		pay_running(thread, thread->owed->len, stack, syscall_name(call.number),
			    thread->stopped_ns);
}

bool collect_pauses(Sampler *sampler)
{
	for (guint i = 0; g_hash_table_size(sampler->seized) && i < sampler->active->len; i++) {
		WatchedThread *thread = sampler->active->pdata[i];
		if (thread->is_paused && has_stopped(thread))
			collect(thread);
	}
	return g_hash_table_size(sampler->seized);
}

void forget_pauses(Sampler *sampler)
{
	for_each (WatchedThread, thread, sampler->active)
		if (thread->is_paused)
			close_pause(thread);
}

void reap_seized_threads(Sampler *sampler)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sampler->seized_lock);
	GHashTableIter each;
	g_hash_table_iter_init(&each, sampler->seized);
	for (void *tid, *pid; g_hash_table_iter_next(&each, &tid, &pid);)
		pause_reap(GPOINTER_TO_INT(pid), GPOINTER_TO_INT(tid));
}
