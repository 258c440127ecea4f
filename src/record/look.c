#include "record/look.h"

#include "capture/transfers.h"
#include "process/access.h"
#include "record/catch.h"
#include "record/debts.h"
#include "record/pausing.h"
#include "record/walk.h"
#include "record/watched.h"

/* A thread that was seen waiting in a large transfer is likely to be running in one. */
#define RISKY_TRANSFER_MEMORY_NS NS_PER_S
/* Going back into a call after a pause takes less than this. */
#define RESUMPTION_NS (200 * NS_PER_US)

static Recording *recording_of(const WatchedThread *thread)
{
	return thread->process->sampler->recording;
}

static pid_t holder_of(const WatchedThread *thread, const WaitRecord *record)
{
	if (!record || !record->wait.holder_is_known || !thread->process->space)
		return 0;
	return outer_tid(thread->process, lock_holder(thread->process->space, &record->wait));
}

void describe_wait(WatchedThread *thread, Row *row, const Syscall *call, uint64_t pc)
{
	WatchedProcess *process = thread->process;
	if (row->state != STATE_BLOCKED)
		return;
	WaitContext context = { &thread->task, process->space, process->sampler->sockets };
	row->wait = wait_record_new(explain_wait(&context, call, pc), process->space);
	row->syscall = row->wait->wait.syscall;
	row->holder_tid = holder_of(thread, row->wait);
}

/* `looked_ns` is from before the reading that showed it had not moved. */
static void stay_put(WatchedThread *thread, int64_t looked_ns)
{
	Row *last = thread->resting_row;
	Row *row = recording_repeat_row(recording_of(thread), last, holder_of(thread, last->wait));
	if (row != last) {
		row->captured_ns = looked_ns;
		set_resting_row(thread, row);
	}
}

static bool stood_still(WatchedThread *thread, const Schedstat *before, const SyscallLine *line)
{
	SyscallLine again;
	Schedstat after;
	return task_read_syscall(&thread->task, &again) && !again.running && again.sp == line->sp &&
	       again.pc == line->pc && thread_read_schedstat(thread, &after) &&
	       same_schedstat(before, &after);
}

/* NULL if the thread has moved since `schedstat` and `line` were read. */
static RawStack *read_blocked_stack(WatchedThread *thread, const Schedstat *schedstat,
				    const SyscallLine *line)
{
	WatchedProcess *process = thread->process;
	g_auto(Walk) walk = { thread };
	walk_prepare(thread);
	registers_from_syscall(&line->call, line->sp, line->pc, &walk.snapshot);
	walk_copy(&walk, process->sampler->stack_buffer, address_space_read, process->space);
	return stood_still(thread, schedstat, line) ? walk_finish(&walk) : NULL;
}

/* The frame pointer could not be worked out, but a pause would show it, and do no harm. */
static bool pause_for_registers(WatchedThread *thread, const Row *row, const SyscallLine *line)
{
	const Sampler *sampler = thread->process->sampler;
	return row->stack->end == END_UNKNOWN_REGISTER && row->state == STATE_BLOCKED &&
	       sampler->options->method == METHOD_PAUSE && !thread->is_paused &&
	       !is_spared(thread) && pause_is_harmless(&thread->task, &line->call) &&
	       begin_pause(thread);
}

static void record_blocked(WatchedThread *thread, Row *row, const Schedstat *schedstat,
			   const SyscallLine *line)
{
	int64_t reading_ns = now_ns();
	row->stack = read_blocked_stack(thread, schedstat, line);
	if (row->stack) /* it stood still from before that moment until after it */
		row->captured_ns = reading_ns;
	if (thread->process->space) {
		describe_wait(thread, row, &line->call, line->pc);
		thread->in_risky_transfer =
			transfer_at_risk(&thread->task, thread->process->space, &line->call);
	}
	bool awaits_registers = row->stack && pause_for_registers(thread, row, line);
	if (awaits_registers) {
		thread->pause_kind = PAUSE_WHILE_BLOCKED;
		thread->returning_sp = line->sp;
		thread->returning_pc = line->pc;
		set_resting_row(thread, row);
	}
	if (!row->stack || awaits_registers) {
		owe_blocked(thread, row, line->sp, line->pc);
		return;
	}
	pay_blocked(thread, row->stack, line->sp, line->pc, row->captured_ns);
	set_resting_row(thread, row);
	thread->resting = *schedstat;
}

/* A thread that we paused while it was blocked has since run just to go back into its call. */
static bool has_only_resumed(WatchedThread *thread, const Schedstat *schedstat,
			     const SyscallLine *line)
{
	return thread->returning_pc && thread->resting_row && thread->resting_row->stack &&
	       (line->running ||
		(line->sp == thread->returning_sp && line->pc == thread->returning_pc)) &&
	       schedstat->times_scheduled <= thread->resting.times_scheduled + 1 &&
	       schedstat->run_ns < thread->resting.run_ns + RESUMPTION_NS;
}

static void record_running(WatchedThread *thread, Row *row, const Schedstat *schedstat,
			   const TaskStat *stat)
{
	Sampler *sampler = thread->process->sampler;
	thread->task.busy = true;
	CPU_SET(stat->cpu, &sampler->busy_cpus);
	begin_chase(thread, schedstat, stat);
	owe_running(thread, row);
}

static ThreadState state_of(const WatchedThread *thread, const TaskStat *stat, bool running)
{
	if (running || (stat->state == 't' && thread->is_paused))
		return STATE_RUNNING;
	return stat->state == 'T' || stat->state == 't' ? STATE_STOPPED : STATE_BLOCKED;
}

/* With Yama, a process can become unreadable by being orphaned. */
static void note_unreadable(WatchedThread *thread, int reason)
{
	if (thread->process->space && (reason == EPERM || reason == EACCES)) {
		g_autofree char *cause = task_explain_denial(&thread->task);
		sampler_warn(thread->process->sampler, "not_permitted",
			     "the samples of %s (pid %d) have no stacks: %s", thread->record->name,
			     thread->task.pid, cause);
	}
}

/* It is awake only because we asked it to stop, so it counts as still waiting. */
static void owe_the_same_wait(WatchedThread *thread)
{
	const Row *waiting = thread->resting_row;
	Row *row = recording_add_row(recording_of(thread), thread->record, STATE_BLOCKED);
	row->wait = g_rc_box_acquire(waiting->wait);
	row->syscall = waiting->syscall;
	row->holder_tid = waiting->holder_tid;
	owe_blocked(thread, row, thread->returning_sp, thread->returning_pc);
}

/* Returns whether it is running. */
static bool look_closely(WatchedThread *thread, const Schedstat *schedstat)
{
	SyscallLine line;
	TaskStat stat;
	int64_t looked_ns = now_ns();
	bool readable = task_read_syscall(&thread->task, &line);
	int reason = errno;
	if (readable && has_only_resumed(thread, schedstat, &line)) {
		if (!line.running) {
			thread->resting = *schedstat;
			thread->returning_pc = 0;
		}
		stay_put(thread, looked_ns);
		return false;
	}
	set_resting_row(thread, NULL);
	thread->returning_pc = 0;
	thread->in_risky_transfer = false;
	if (!thread_read_stat(thread, &stat) || thread->is_zombie)
		return false;
	confirm_program(thread, &stat);

	ThreadState state = state_of(thread, &stat, readable ? line.running : stat.state == 'R');
	Row *row = recording_add_row(recording_of(thread), thread->record, state);
	row->captured_ns = looked_ns;
	if (stat.has_no_user_stack) {
		row->stack = empty_stack(thread, END_KERNEL);
	} else if (!readable || !thread->process->space) {
		row->stack = empty_stack(thread, END_NOT_PAUSED);
		if (!readable)
			note_unreadable(thread, reason);
	} else if (state == STATE_RUNNING) {
		record_running(thread, row, schedstat, &stat);
	} else {
		record_blocked(thread, row, schedstat, &line);
	}
	return state == STATE_RUNNING;
}

void look_at(WatchedThread *thread)
{
	Schedstat schedstat;
	int64_t looked_ns = now_ns();
	if (!thread_read_schedstat(thread, &schedstat))
		return;
	bool running = false;
	thread->ran_since_last_shot = !thread->resting_row || !thread->resting_row->stack ||
				      !same_schedstat(&schedstat, &thread->resting);
	if (thread->resting_row && thread->is_paused && thread->pause_kind == PAUSE_WHILE_BLOCKED)
		owe_the_same_wait(thread);
	else if (thread->ran_since_last_shot)
		running = look_closely(thread, &schedstat);
	else
		stay_put(thread, looked_ns);

	int64_t shot_ns = thread->process->sampler->shot_ns;
	thread->record->last_seen_ns = shot_ns;
	thread->ticking.recent_looks = (uint8_t)(thread->ticking.recent_looks << 1 | running);
	if (thread->in_risky_transfer)
		thread->risky_until_ns = shot_ns + RISKY_TRANSFER_MEMORY_NS;
}

static bool is_owed(const WatchedThread *thread, const SyscallLine *line)
{
	for (guint i = 0; i < thread->owed_blocked->len; i++) {
		const BlockedDebt *debt = &g_array_index(thread->owed_blocked, BlockedDebt, i);
		if (debt->sp == line->sp && debt->pc == line->pc)
			return true;
	}
	return false;
}

void look_again(WatchedThread *thread)
{
	Schedstat schedstat;
	SyscallLine line;
	if (!thread->process->space || !thread_read_schedstat(thread, &schedstat) ||
	    !task_read_syscall(&thread->task, &line) || line.running || !is_owed(thread, &line))
		return;
	int64_t captured_ns = now_ns();
	g_autoptr(RawStack) stack = read_blocked_stack(thread, &schedstat, &line);
	if (stack)
		pay_blocked(thread, stack, line.sp, line.pc, captured_ns);
}
