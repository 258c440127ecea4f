#include "record/sampler.h"

#include <string.h>
#include <unistd.h>

#include "record/catch.h"
#include "record/debts.h"
#include "record/look.h"
#include "record/pause_all.h"
#include "record/pausing.h"
#include "record/ticks.h"
#include "record/watched.h"

enum { MOST_WARNINGS_OF_A_KIND = 3, WARM_BUFFER_BYTES = 256 << 10 };
/* How long a stack may be owed. A perf event costs nothing while it waits. */
#define BLOCKED_PATIENCE_NS (50 * NS_PER_MS)
#define RUNNING_PATIENCE_NS (500 * NS_PER_MS)
#define TICK_PATIENCE_NS (10 * NS_PER_S)
/* An attempt may make a shot late once a debt is this old. */
#define URGENT_NS (20 * NS_PER_MS)
#define SHORTEST_POLL_NS (20 * NS_PER_US)
#define LONGEST_PAUSE_POLL_NS (200 * NS_PER_US)

Sampler *sampler_new(const RecordOptions *options)
{
	Sampler *sampler = g_new0(Sampler, 1);
	sampler->options = options;
	sampler->follows_children =
		options->children < 0 ? options->launch.argv != NULL : options->children;
	sampler->jitter = g_rand_new();
	sampler->recording = recording_new(has_windows(options));
	sampler->pool = profile_new();
	sampler->images = image_cache_new();
	sampler->runtimes = options->native_only ? NULL : runtimes_new(sampler->pool);
	sampler->sockets = socket_table_new();
	sampler->processes = g_ptr_array_new_with_free_func((GDestroyNotify)watched_process_free);
	sampler->processes_by_pid = g_hash_table_new(NULL, NULL);
	sampler->active = g_ptr_array_new();
	sampler->seized = g_hash_table_new(NULL, NULL);
	g_mutex_init(&sampler->seized_lock);
	sampler->locations = g_array_new(FALSE, FALSE, sizeof(Location));
	/* Touched now, so that its page faults do not fall into a pause. */
	sampler->stack_buffer = g_byte_array_set_size(g_byte_array_new(), WARM_BUFFER_BYTES);
	memset(sampler->stack_buffer->data, 0, WARM_BUFFER_BYTES);
	placement_init(&sampler->placement);
	return sampler;
}

void sampler_free(Sampler *sampler)
{
	g_ptr_array_unref(sampler->processes);
	g_hash_table_unref(sampler->processes_by_pid);
	g_ptr_array_unref(sampler->active);
	g_hash_table_unref(sampler->seized);
	g_mutex_clear(&sampler->seized_lock);
	recording_free(sampler->recording);
	g_clear_pointer(&sampler->runtimes, runtimes_free);
	image_cache_free(sampler->images);
	socket_table_free(sampler->sockets);
	profile_free(sampler->pool);
	g_array_unref(sampler->locations);
	g_byte_array_unref(sampler->stack_buffer);
	g_rand_free(sampler->jitter);
	g_free(sampler);
}

void sampler_warn(Sampler *sampler, const char *code, const char *format, ...)
{
	const GArray *warnings = sampler->pool->warnings;
	int alike = 0;
	for (guint i = 0; i < warnings->len; i++)
		alike += g_str_equal(g_array_index(warnings, Warning, i).code, code);
	if (alike >= MOST_WARNINGS_OF_A_KIND)
		return;
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	profile_warn(sampler->pool, code, "%s", message);
}

WatchedProcess *sampler_watch(Sampler *sampler, pid_t pid)
{
	if (pid == getpid() ||
	    g_hash_table_contains(sampler->processes_by_pid, GINT_TO_POINTER(pid)))
		return NULL;
	WatchedProcess *process = watched_process_new(sampler, pid);
	g_ptr_array_add(sampler->processes, process);
	g_hash_table_insert(sampler->processes_by_pid, GINT_TO_POINTER(pid), process);
	find_new_threads(process);
	return process;
}

/* A thread that has not run has not forked. */
static void watch_children(WatchedProcess *process)
{
	for_each (WatchedThread, thread, process->threads) {
		if (!thread->ran_since_last_shot || thread->is_gone)
			continue;
		g_autoptr(GArray) children = task_list_children(&thread->task);
		for (guint i = 0; i < children->len; i++)
			sampler_watch(process->sampler, g_array_index(children, pid_t, i));
	}
}

static void shoot_one_by_one(WatchedProcess *process)
{
	guint looked = 0, alive = 0;
	for (int listing = 0; listing < 2; listing++) {
		for (; looked < process->threads->len; looked++) {
			WatchedThread *thread = process->threads->pdata[looked];
			/* A thread that has stopped for us must not wait for a long shot to end. */
			if (thread->is_paused || looked % 16 == 0)
				collect_pauses(process->sampler);
			look_at(thread);
			alive += !thread->is_gone;
		}
		if (listing == 0 && count_threads(process->record->pid) != alive)
			find_new_threads(process);
	}
}

/* A thread that execs takes over the main thread's id, and in between both can look dead. */
static bool has_ended(const WatchedProcess *process)
{
	pid_t pid = process->record->pid;
	g_auto(Task) leader = task_of(pid, pid);
	TaskStat stat;
	if (count_threads(pid) > 1)
		return false;
	return task_read_stat(&leader, &stat) ? stat.state == 'Z' : kill(pid, 0) && errno == ESRCH;
}

static void forget_process(Sampler *sampler, guint index)
{
	WatchedProcess *process = sampler->processes->pdata[index];
	g_hash_table_remove(sampler->processes_by_pid, GINT_TO_POINTER(process->record->pid));
	g_ptr_array_remove_index(sampler->processes, index);
}

void sampler_shoot(Sampler *sampler)
{
	sampler->shot_ns = now_ns();
	recording_begin_shot(sampler->recording, sampler->shot_ns);
	CPU_ZERO(&sampler->busy_cpus);
	for (guint i = 0; i < sampler->processes->len; i++) {
		WatchedProcess *process = sampler->processes->pdata[i];
		if (sampler->options->method == METHOD_PAUSE_ALL)
			shoot_all_at_once(process);
		else
			shoot_one_by_one(process);
		if (sampler->follows_children)
			watch_children(process);
	}

	for_each (WatchedThread, thread, sampler->active)
		if (thread->ticking.is_due && (thread->is_gone || thread->is_zombie))
			collect_ticks(thread);
	for (guint i = sampler->processes->len; i-- > 0;) {
		WatchedProcess *process = sampler->processes->pdata[i];
		forget_gone_threads(process);
		if (!process->has_live_threads && has_ended(process))
			forget_process(sampler, i);
	}
}

/* A running thread that is not to be paused pays with a tick, or not at all. */
static void arrange_payment(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	bool never_pauses = sampler->options->method == METHOD_NO_PAUSE;
	if (!thread->owed->len || thread->is_paused || thread->is_gone || !thread->process->space ||
	    !(never_pauses || is_spared(thread)) || request_tick(thread) ||
	    (sampler->is_short_of_tickers && never_pauses))
		return;
	write_off_running(thread, INT64_MAX, END_NOT_PAUSED);
	if (sampler->shot_ns < thread->risky_until_ns && !never_pauses)
		sampler_warn(
			sampler, "not_paused",
			"thread %d (%s) was not paused amid large transfers, which "
			"that could cut short; allow perf events, or accept the risk with --pause-all",
			thread->task.tid, thread->record->name);
}

static int64_t age_of(const Row *row, int64_t current_ns)
{
	return current_ns - row->captured_ns;
}

/* Does what takes no waiting, and returns when the thread next needs attention. */
static int64_t attend_to(WatchedThread *thread)
{
	int64_t due_ns = collect_ticks(thread);
	if (!thread->ticking.is_due) {
		arrange_payment(thread);
		due_ns = thread->ticking.is_due ? thread->ticking.poll_ns : INT64_MAX;
	}
	int64_t current_ns = now_ns();
	if (thread->is_paused) {
		int64_t waited_ns = current_ns - thread->pause.requested_ns;
		return current_ns + CLAMP(waited_ns / 4, SHORTEST_POLL_NS, LONGEST_PAUSE_POLL_NS);
	}
	if (thread->owed_blocked->len)
		look_again(thread);
	if (thread->is_gone || thread->is_zombie)
		write_off_debts(thread, END_MISSED);
	write_off_blocked(thread, current_ns - BLOCKED_PATIENCE_NS);
	if (!thread->ticking.is_steady)
		write_off_running(thread,
				  current_ns - (thread->ticking.is_due ? TICK_PATIENCE_NS
								       : RUNNING_PATIENCE_NS),
				  END_MISSED);
	if (thread->owed_blocked->len) {
		const Row *oldest = g_array_index(thread->owed_blocked, BlockedDebt, 0).row;
		due_ns = MIN(due_ns,
			     current_ns + SHORTEST_POLL_NS + age_of(oldest, current_ns) / 32);
	}
	return due_ns;
}

static bool has_debts(const WatchedThread *thread)
{
	return thread->owed->len || thread->owed_blocked->len || thread->is_paused;
}

/* Those that were tried least come first, and among them those on our own CPU. */
static int priority_of(const WatchedThread *thread, int our_cpu)
{
	return -2 * thread->chase.effort + (thread->chase.cpu == our_cpu);
}

int64_t sampler_pay_debts(Sampler *sampler, int64_t until_ns)
{
	collect_pauses(sampler);
	int64_t due_ns = INT64_MAX;
	WatchedThread *next = NULL;
	int cpu = sched_getcpu();
	for (guint i = sampler->active->len; i-- > 0;) {
		WatchedThread *thread = sampler->active->pdata[i];
		int64_t thread_due_ns = attend_to(thread);
		due_ns = MIN(due_ns, thread_due_ns);
		if (is_being_chased(thread) &&
		    (!next || priority_of(thread, cpu) > priority_of(next, cpu)))
			next = thread;
		if (!has_debts(thread) && !thread->ticking.ticker) {
			thread->is_active = false;
			g_ptr_array_remove_index_fast(sampler->active, i);
		}
	}
	if (!next || !sampler->may_pause || sampler->options->method == METHOD_NO_PAUSE)
		return due_ns;
	int64_t began_ns = now_ns();
	if (catch_if_computing(next))
		return began_ns;
	/* A shot that an attempt made late would tend to find the thread running again. */
	bool needs_no_nap = next->chase.cpu == cpu && !next->chase.effort;
	if (began_ns + (needs_no_nap ? 0 : CATCH_NS) > until_ns &&
	    age_of(next->owed->pdata[0], began_ns) < URGENT_NS)
		return due_ns;
	catch_on_cpu(sampler, next->chase.cpu);
	return began_ns;
}

bool sampler_has_debts(const Sampler *sampler)
{
	for_each (WatchedThread, thread, sampler->active)
		if (has_debts(thread))
			return true;
	return false;
}

void sampler_write_off_debts(Sampler *sampler)
{
	for_each (WatchedThread, thread, sampler->active) {
		write_off_debts(thread, END_MISSED);
		stop_ticking(thread);
	}
}

void sampler_reset(Sampler *sampler)
{
	recording_clear(sampler->recording);
	for_each (WatchedProcess, process, sampler->processes) {
		for_each (WatchedThread, thread, process->threads) {
			ThreadRecord *record = thread->record;
			record->first_seen_ns = 0;
			record->run_ns = record->runnable_ns = 0;
			thread->paused = (PauseAccount){ 0 };
			Schedstat baseline;
			thread_read_schedstat(thread, &baseline);
		}
	}
	sampler->run_ns = sampler->runnable_ns = 0;
	sampler->pauses = (PauseLog){ 0 };
}
