#include "record/sampler.h"

#include <unistd.h>

#include "record/choice.h"
#include "record/pause_all.h"

/* How long a stack may be pending. A perf event costs nothing while it waits. */
#define BLOCKED_PATIENCE_NS (50 * NS_PER_MS)
#define RUNNING_PATIENCE_NS (500 * NS_PER_MS)
#define TICK_PATIENCE_NS (10 * NS_PER_S)
/* An attempt may make a shot late once a row has been pending this long. */
#define URGENT_NS (20 * NS_PER_MS)
/* A shot is work, not a hold-up, while we get this much of a CPU. */
enum { LEAST_CPU_ONE_PART_IN = 4 };
#define SHORTEST_POLL_NS (20 * NS_PER_US)
#define LONGEST_PAUSE_POLL_NS (200 * NS_PER_US)

static bool release_thread(WatchedThread *thread)
{
	pending_clear(thread);
	stop_ticking(thread);
	queueing_clear(thread);
	pausing_clear(thread);
	looking_clear(thread);
	forget_wait(thread);
	subjects_clear(thread);
	meanings_clear(&thread->meanings);
	return true;
}

static bool release_thread_if_gone(WatchedThread *thread)
{
	return thread->life.is_gone && !thread->pausing.is_seized && release_thread(thread);
}

static void process_free(void *element)
{
	WatchedProcess *process = element;
	forget_threads(process, release_thread);
	threads_clear(&process->threads);
	task_watch_clear(&process->tasks);
	program_close(&process->program);
	setting_clear(&process->setting);
	process_record_release(process->record);
	g_free(process);
}

Sampler *sampler_new(const RecordOptions *options)
{
	Sampler *sampler = g_new0(Sampler, 1);
	sampler->options = options;
	sampler->follows_children = follows_children(options);
	sampler->jitter = g_rand_new();
	sampler->recording = recording_new(has_windows(options));
	sampler->pool = frame_pool_new();
	sampler->warnings = warnings_new();
	sampler->images = image_cache_new();
	sampler->runtimes = runtimes_new(options->native_only ? NULL : sampler->pool);
	sampler->run_names = run_names_new();
	sampler->outsiders = outsiders_new();
	sampler->processes = g_ptr_array_new_with_free_func(process_free);
	sampler->processes_by_pid = g_hash_table_new(NULL, NULL);
	kin_init(&sampler->kin, sampler->follows_children);
	roster_init(&sampler->roster);
	walk_buffers_init(&sampler->buffers);
	placement_init(&sampler->placement);
	tracing_init(&sampler->tracing);
	tickers_init(&sampler->tickers);
	mends_init(&sampler->mends);
	waits_init(&sampler->waits);
	values_init(&sampler->values, options);
	pursuits_init(&sampler->pursuits);
	cpu_quota_refresh(&sampler->quota);
	return sampler;
}

void sampler_free(Sampler *sampler)
{
	tracing_clear(&sampler->tracing);
	g_ptr_array_unref(sampler->processes);
	g_hash_table_unref(sampler->processes_by_pid);
	mends_clear(&sampler->mends);
	g_hash_table_unref(sampler->outsiders);
	g_hash_table_unref(sampler->run_names);
	values_clear(&sampler->values);
	pursuits_clear(&sampler->pursuits);
	waits_clear(&sampler->waits);
	tickers_clear(&sampler->tickers);
	cpu_quota_clear(&sampler->quota);
	walk_buffers_clear(&sampler->buffers);
	kin_clear(&sampler->kin);
	roster_clear(&sampler->roster);
	recording_free(sampler->recording);
	runtimes_free(sampler->runtimes);
	image_cache_free(sampler->images);
	frame_pool_free(sampler->pool);
	warnings_free(sampler->warnings);
	g_rand_free(sampler->jitter);
	g_free(sampler);
}

WatchedProcess *sampler_find(const Sampler *sampler, pid_t pid)
{
	return g_hash_table_lookup(sampler->processes_by_pid, GINT_TO_POINTER(pid));
}

WatchedProcess *sampler_add_process(Sampler *sampler, pid_t pid)
{
	WatchedProcess *process = g_new(WatchedProcess, 1);
	*process = (WatchedProcess){ sampler, process_record_new(pid) };
	threads_init(&process->threads);
	g_ptr_array_add(sampler->processes, process);
	g_hash_table_insert(sampler->processes_by_pid, GINT_TO_POINTER(pid), process);
	return process;
}

WatchedProcess *sampler_watch(Sampler *sampler, pid_t pid)
{
	if (pid == getpid() || sampler_find(sampler, pid))
		return NULL;
	WatchedProcess *process = sampler_add_process(sampler, pid);
	find_new_threads(process);
	return process;
}

/* Its pid now belongs to another process. */
static bool was_replaced(const WatchedProcess *process)
{
	TaskStat stat;
	return process->record->start_ticks && read_process_stat(process->record->pid, &stat) &&
	       stat.start_time != process->record->start_ticks;
}

static void shoot_one_by_one(WatchedProcess *process)
{
	guint looked = 0, alive = 0;
	for (int listing = 0; listing < 2; listing++) {
		for (; looked < process->threads.all->len; looked++) {
			WatchedThread *thread = process->threads.all->pdata[looked];
			/* A thread that has stopped for us must not wait for a long shot to end. */
			if (thread->pausing.is_seized || looked % 16 == 0)
				collect_pauses(process->sampler);
			look_at(thread);
			alive += !thread->life.is_gone;
		}
		if (listing == 0 && !offspring_were_listed(process) &&
		    count_threads(process->record->pid) != alive &&
		    (alive || !was_replaced(process))) {
			find_new_threads(process);
			greet_newborns(process, process, looked);
		}
	}
}

static bool has_live_threads(const WatchedProcess *process)
{
	for_each (WatchedThread, thread, process->threads.all)
		if (!thread->life.is_zombie || thread->pausing.is_seized)
			return true;
	return false;
}

/* A thread that execs takes over the main thread's id, and in between both can look dead. */
static bool has_ended(const WatchedProcess *process)
{
	pid_t pid = process->record->pid;
	TaskStat stat;
	if (count_threads(pid) > 1)
		return false;
	return read_process_stat(pid, &stat) ? stat.state == 'Z' : kill(pid, 0) && errno == ESRCH;
}

static void forget_process(Sampler *sampler, guint index)
{
	WatchedProcess *process = sampler->processes->pdata[index];
	g_hash_table_remove(sampler->processes_by_pid, GINT_TO_POINTER(process->record->pid));
	g_ptr_array_remove_index(sampler->processes, index);
}

static void forget_the_gone(Sampler *sampler)
{
	for (guint i = sampler->processes->len; i-- > 0;) {
		WatchedProcess *process = sampler->processes->pdata[i];
		forget_threads(process, release_thread_if_gone);
		if (has_live_threads(process))
			continue;
		bool is_replaced = was_replaced(process);
		if (is_replaced)
			kin_note_reuse(&sampler->kin, process->record->pid);
		if (is_replaced || has_ended(process))
			forget_process(sampler, i);
	}
}

void sampler_begin_shot(Sampler *sampler)
{
	sampler->shot_ns = now_ns();
	recording_begin_shot(sampler->recording, sampler->shot_ns);
}

void sampler_shoot(Sampler *sampler, int64_t due_ns)
{
	int64_t cpu_before_ns = cpu_time_ns();
	sampler_begin_shot(sampler);
	sampler->shot_due_ns = due_ns;
	/* Or the time for which nothing was there would go to the samples of the rest. */
	if (sampler->options->selectors->len)
		recording_count_newest(sampler->recording);
	births_begin_shot(sampler);
	placement_forget_busy(&sampler->placement);
	for (guint i = 0; i < sampler->processes->len; i++) {
		WatchedProcess *process = sampler->processes->pdata[i];
		/* First if it can be, so as not to hold up the threads' pending stacks. */
		look_at_tasks(process);
		if (sampler->options->method == METHOD_PAUSE_ALL)
			shoot_all_at_once(process);
		else
			shoot_one_by_one(process);
		look_at_tasks(process);
		if (sampler->follows_children && !offspring_were_listed(process))
			watch_children(process);
	}

	if (sampler->follows_children)
		watch_unlisted_kin(sampler);

	/* Now, as it would lengthen a visit. */
	if (sampler->roster.active->len && sampler->options->method == METHOD_PAUSE)
		cpu_quota_refresh(&sampler->quota);
	for_each (WatchedThread, thread, sampler->roster.active)
		if (thread->ticking.is_due && (thread->life.is_gone || thread->life.is_zombie))
			collect_ticks(thread);
	forget_the_gone(sampler);
	watch_newly_selected(sampler);
	forget_outsiders(sampler);
	accounts_open(sampler);
	sampler->busy_ns =
		MAX((cpu_time_ns() - cpu_before_ns) * LEAST_CPU_ONE_PART_IN, sampler->busy_ns / 2);
}

/* Pauses are left to catch.c. */
static void arrange_for_stack(WatchedThread *thread)
{
	if (!thread->pending.running->len || thread->pausing.is_seized || thread->life.is_gone ||
	    !thread->process->program.space)
		return;
	/* If no ticker can be had, that changes the choice. */
	if (way_for_running_thread(thread) == BY_TICK && request_tick(thread))
		return;
	if (way_for_running_thread(thread) == BY_COUNTING) {
		pending_abandon_running(thread, INT64_MAX, END_NOT_PAUSED);
		hazards_explain(thread, hazards_of(thread));
	}
}

/* Does what takes no waiting, and returns when the thread next needs attention. */
static int64_t attend_to(WatchedThread *thread)
{
	collect_mend(thread);
	int64_t due_ns = collect_ticks(thread);
	if (!thread->ticking.is_due) {
		arrange_for_stack(thread);
		due_ns = thread->ticking.is_due ? thread->ticking.poll_ns : INT64_MAX;
	}
	int64_t current_ns = now_ns();
	if (thread_is_being_mended(thread) && thread->pending.running->len)
		due_ns = MIN(due_ns, current_ns + LONGEST_PAUSE_POLL_NS);
	if (thread->pausing.is_seized) {
		int64_t waited_ns = current_ns - thread->pausing.pause.requested_ns;
		return current_ns + CLAMP(waited_ns / 4, SHORTEST_POLL_NS, LONGEST_PAUSE_POLL_NS);
	}
	if (thread->pending.blocked->len)
		look_again(thread);
	if (thread->life.is_gone || thread->life.is_zombie)
		pending_abandon_all(thread, END_MISSED);
	pending_abandon_blocked(thread, current_ns - BLOCKED_PATIENCE_NS);
	int64_t patience_ns = thread->process->sampler->busy_ns +
			      (thread->ticking.is_due ? TICK_PATIENCE_NS : RUNNING_PATIENCE_NS);
	if (!thread->ticking.is_steady && !thread_is_being_mended(thread))
		pending_abandon_running(thread, current_ns - patience_ns, END_MISSED);
	if (thread->pending.blocked->len) {
		const Row *oldest = g_array_index(thread->pending.blocked, PendingWait, 0).row;
		int64_t age_ns = current_ns - oldest->captured_ns;
		due_ns = MIN(due_ns, current_ns + SHORTEST_POLL_NS + age_ns / 32);
	}
	return due_ns;
}

static bool has_pending(const WatchedThread *thread)
{
	return thread->pending.running->len || thread->pending.blocked->len ||
	       thread->pausing.is_seized;
}

/* Those that were tried least come first, and among them those on our own CPU. */
static int priority_of(const WatchedThread *thread, int our_cpu)
{
	return -2 * thread->catching.attempts + (thread->life.cpu == our_cpu);
}

int64_t sampler_fill_pending(Sampler *sampler, int64_t until_ns)
{
	collect_pauses(sampler);
	int64_t due_ns = INT64_MAX;
	WatchedThread *next = NULL;
	int cpu = sched_getcpu();
	for (guint i = sampler->roster.active->len; i-- > 0;) {
		WatchedThread *thread = sampler->roster.active->pdata[i];
		int64_t thread_due_ns = attend_to(thread);
		due_ns = MIN(due_ns, thread_due_ns);
		if (catching_is_due(thread) &&
		    (!next || priority_of(thread, cpu) > priority_of(next, cpu)))
			next = thread;
		if (!has_pending(thread) && !thread->ticking.ticker && !thread_is_held(thread))
			roster_remove(thread);
	}
	int64_t began_ns = now_ns();
	/* A mend is soon handed over, and until then nothing new is begun. */
	if (sampler->mends.open->len)
		return MIN(due_ns, began_ns + SHORTEST_POLL_NS);
	if (!next || !sampler->may_pause)
		return due_ns;
	if (way_for_running_thread(next) != BY_VISIT) {
		catch_from_afar(next);
		return began_ns;
	}
	/* A shot that an attempt made late would tend to find the thread running again. */
	bool needs_no_nap = next->life.cpu == cpu && !next->catching.attempts;
	if (began_ns + (needs_no_nap ? 0 : CATCH_NS) > until_ns &&
	    pending_running_age(next, began_ns) < URGENT_NS)
		return due_ns;
	catch_on_cpu(sampler, next->life.cpu);
	return began_ns;
}

bool sampler_has_pending(const Sampler *sampler)
{
	for_each (WatchedThread, thread, sampler->roster.active)
		if (has_pending(thread))
			return true;
	return false;
}

void sampler_abandon_pending(Sampler *sampler)
{
	for_each (WatchedThread, thread, sampler->roster.active) {
		pending_abandon_all(thread, END_MISSED);
		stop_ticking(thread);
		collect_mend(thread);
	}
}

void sampler_reset(Sampler *sampler)
{
	recording_clear(sampler->recording);
	for_each (WatchedProcess, process, sampler->processes)
		task_watch_clear(&process->tasks);
	costs_renew_budget(&sampler->costs);
	sampler_reset_accounts(sampler);
}

void sampler_reset_accounts(Sampler *sampler)
{
	roster_reset(sampler);
	sampler->accounts = (Accounts){ 0 };
	costs_reset_totals(&sampler->costs);
	mends_reset(&sampler->mends);
}
