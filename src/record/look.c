#include "record/sampler.h"

#include "mend/fragile.h"
#include "record/choice.h"
#include "record/warnings.h"
#include "wait/kernel_side.h"

/* Going back into a call after a pause takes less than this. */
#define RESUMPTION_NS (200 * NS_PER_US)
/* A thread that has run this lately is likely to be woken again. */
#define LIVELY_NS (2 * NS_PER_S)
/* See may_keep_values. */
#define LONG_WAIT_NS (100 * NS_PER_MS)
enum { FEW_THREADS = 8 };

static void set_unmoved_row(WatchedThread *thread, Row *row)
{
	Row *old = thread->looking.unmoved_row;
	thread->looking.unmoved_row = acquire_if_any(row);
	if (old)
		row_release(old);
}

void looking_clear(WatchedThread *thread)
{
	set_unmoved_row(thread, NULL);
	g_clear_pointer(&thread->looking.resumed_stack, raw_stack_release);
}

static Recording *recording_of(const WatchedThread *thread)
{
	return thread->process->sampler->recording;
}

/* `looked_ns` is from before the reading that showed it had not moved. */
static void stay_put(WatchedThread *thread, int64_t looked_ns)
{
	Row *last = thread->looking.unmoved_row;
	Row *row = repeat_wait(thread, last);
	if (row != last) {
		row->captured_ns = looked_ns;
		set_unmoved_row(thread, row);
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

/* False if the thread has moved since `schedstat` and `line` were read. */
static bool copy_blocked_stack(Walk *walk, const Schedstat *schedstat, const SyscallLine *line)
{
	WatchedProcess *process = walk->thread->process;
	walk_prepare(walk->thread);
	registers_from_syscall(&line->call, line->sp, line->pc, &walk->snapshot);
	walk_copy(walk, process->sampler->buffers.stack, address_space_read,
		  process->program.space);
	return stood_still(walk->thread, schedstat, line);
}

/* The kernel's frames have a check of their own, so that a short wait loses no more than those.
 * Returns whether it lacked registers that a pause would show. */
static bool read_blocked(WatchedThread *thread, Row *row, const Schedstat *schedstat,
			 const TaskStat *stat, const SyscallLine *line)
{
	g_auto(Walk) walk = { thread };
	const char *wchan = row->state == STATE_BLOCKED ? read_wchan(&thread->task) : NULL;
	if (!copy_blocked_stack(&walk, schedstat, line))
		return false;
	g_autoptr(RawStack) frames = read_kernel_frames(thread, stat);
	row->kernel.wchan = wchan;
	if (frames && stood_still(thread, schedstat, line))
		row->kernel.frames = g_steal_pointer(&frames);
	row->stack = walk_finish(&walk);
	return walk.end == END_UNKNOWN_REGISTER || walk.values_lack_registers;
}

static bool wait_survives_pause(WatchedThread *thread, const Syscall *call)
{
	Caller caller = caller_of(thread);
	Fragility fragility = judge_fragility(&caller, call);
	if (fragility != WAIT_NEEDS_RESTART_SYSCALL)
		return fragility == WAIT_GOES_ON;
	if (!task_has_seccomp_filter(&thread->task))
		return true;
	sampler_warn(
		thread->process->sampler, WARNING_NOT_PAUSED,
		"the callers of a timed wait in thread %d (%s) are missing: only a pause would "
		"show them, and under its seccomp filter that would start the wait again",
		thread->task.tid, thread->record->name);
	return false;
}

/* For its registers. `call` is NULL in a page fault. */
static bool may_pause_in_wait(WatchedThread *thread, const TaskStat *stat, const Syscall *call)
{
	if (thread_is_held(thread))
		return false;
	hazards_check(thread, stat);
	Facts facts = facts_of(thread);
	facts.is_blocked = facts.lacks_registers = true;
	facts.wait_survives_pause = !call || wait_survives_pause(thread, call);
	return choose_way(&facts) == BY_PAUSE_IN_WAIT;
}

/* Only its registers show the address. It cannot be woken, and stops once the page is there. */
static void pause_for_fault(WatchedThread *thread, Row *row, const TaskStat *stat, uint64_t pc)
{
	if (stat->state == 'D' && is_fault_worth_a_pause(thread, row) &&
	    may_pause_in_wait(thread, stat, NULL) && begin_pause(thread, PAUSE_IN_FAULT))
		note_pause_for_fault(thread, row, pc);
}

static void await_registers(WatchedThread *thread, Row *row, const SyscallLine *line)
{
	thread->looking.returning_sp = line->sp;
	thread->looking.returning_pc = line->pc;
	set_unmoved_row(thread, row);
	pending_add_blocked(thread, row, line->sp, line->pc);
}

static void record_running(WatchedThread *thread, Row *row, const Schedstat *schedstat,
			   const TaskStat *stat)
{
	walk_prepare(thread);
	habits_note_running(thread, schedstat, stat);
	row->waits = habits_count_waits(thread);
	hazards_review(thread, stat);
	catching_begin(thread, schedstat);
	row->stack = queueing_note_running(thread, row->captured_ns);
	if (row->stack) {
		/* It may have run on since the look, and left its CPU only then. */
		row->captured_ns = MAX(row->captured_ns, thread->queueing.left_ns);
		/* Preempted at no particular place, which is nearer to earlier shots than a tick to
		 * come. */
		if (!thread->queueing.was_in_call)
			pending_fill_running(thread, thread->pending.running->len, row->stack, NULL,
					     row->captured_ns);
		return;
	}
	if (thread->queueing.was_in_call && way_for_running_thread(thread) == BY_TICK)
		row->stack = empty_stack(thread, END_MISSED);
	else
		pending_add_running(thread, row);
}

/* Outside a system call, as for a page or a move to another CPU, it will not wait there again. */
static bool has_left_passing_wait(WatchedThread *thread, const Row *row, const SyscallLine *line)
{
	SyscallLine again;
	return row->state == STATE_BLOCKED && line->call.number == NO_SYSCALL &&
	       task_read_syscall(&thread->task, &again) && again.running;
}

static void record_blocked(WatchedThread *thread, Row *row, const Schedstat *schedstat,
			   const TaskStat *stat, const SyscallLine *line)
{
	int64_t reading_ns = now_ns();
	bool lacks_registers = read_blocked(thread, row, schedstat, stat, line);
	if (!row->stack && has_left_passing_wait(thread, row, line)) {
		row->state = STATE_RUNNING;
		row->kernel.wchan = NULL;
		record_running(thread, row, schedstat, stat);
		return;
	}
	if (row->stack) /* it stood still from before that moment until after it */
		row->captured_ns = reading_ns;
	if (thread->process->program.space)
		describe_wait(thread, row, &line->call, line->pc);
	if (describes_one_file(row))
		weigh_description(thread, row, line->sp,
				  !row->stack || !stood_still(thread, schedstat, line));
	if (!row->stack) {
		pending_add_blocked(thread, row, line->sp, line->pc);
		return;
	}
	if (lacks_registers && row->state == STATE_BLOCKED &&
	    may_pause_in_wait(thread, stat, &line->call)) {
		placement_roam(&thread->process->sampler->placement);
		if (begin_pause(thread, PAUSE_WHILE_BLOCKED)) {
			await_registers(thread, row, line);
			return;
		}
	}
	pending_fill_blocked(thread, row->stack, line->sp, line->pc, row->captured_ns, false);
	set_unmoved_row(thread, row);
	thread->looking.when_blocked = *schedstat;
	pause_for_fault(thread, row, stat, line->pc);
}

/* A thread that we paused while it was blocked has since run just to go back into its call. */
static bool has_only_resumed(WatchedThread *thread, const Schedstat *schedstat,
			     const SyscallLine *line)
{
	return thread->looking.returning_pc && thread->looking.unmoved_row &&
	       thread->looking.unmoved_row->stack &&
	       (line->running || (line->sp == thread->looking.returning_sp &&
				  line->pc == thread->looking.returning_pc)) &&
	       schedstat->times_scheduled <= thread->pausing.when_left.times_scheduled + 1 &&
	       schedstat->run_ns < thread->pausing.when_left.run_ns + RESUMPTION_NS;
}

/* If its wait ended during the pause, it is in the next one by now, which looks the same but has
 * other values. That is too likely, unless its waits have proved long. */
static bool may_keep_values(WatchedThread *thread)
{
	Looking *looking = &thread->looking;
	const Sampler *sampler = thread->process->sampler;
	if (!sampler->values.pool)
		return true;
	if (looking->resumed_stack != looking->unmoved_row->stack) {
		g_clear_pointer(&looking->resumed_stack, raw_stack_release);
		looking->resumed_stack = g_rc_box_acquire(looking->unmoved_row->stack);
		looking->resumed_ns = sampler->shot_ns;
	}
	return sampler->shot_ns - looking->resumed_ns > LONG_WAIT_NS;
}

ThreadState state_for_letter(char letter)
{
	if (letter == 'R')
		return STATE_RUNNING;
	return letter == 'T' || letter == 't' ? STATE_STOPPED : STATE_BLOCKED;
}

static ThreadState state_of(const WatchedThread *thread, const TaskStat *stat, bool running)
{
	if (running || (stat->state == 't' && thread_is_held(thread)))
		return STATE_RUNNING;
	return state_for_letter(stat->state) == STATE_STOPPED ? STATE_STOPPED : STATE_BLOCKED;
}

/* It is awake only because we asked it to stop, so it counts as still waiting. */
static void repeat_pending_wait(WatchedThread *thread)
{
	const Row *waiting = thread->looking.unmoved_row;
	Row *row = recording_add_row(recording_of(thread), thread->record, STATE_BLOCKED);
	row->is_continued = true;
	row->wait = g_rc_box_acquire(waiting->wait);
	row->syscall = waiting->syscall;
	row->kernel.wchan = waiting->kernel.wchan;
	row_set_party(row, waiting->party);
	pending_add_blocked(thread, row, thread->looking.returning_sp,
			    thread->looking.returning_pc);
}

/* Returns whether it is running. */
static bool look_closely(WatchedThread *thread, const Schedstat *schedstat)
{
	SyscallLine line;
	TaskStat stat;
	int64_t looked_ns = now_ns();
	bool readable = task_read_syscall(&thread->task, &line);
	int reason = errno;
	bool has_resumed = readable && has_only_resumed(thread, schedstat, &line);
	if (!has_resumed)
		g_clear_pointer(&thread->looking.resumed_stack, raw_stack_release);
	if (has_resumed && (line.running || may_keep_values(thread))) {
		if (!line.running) {
			thread->looking.when_blocked = *schedstat;
			thread->looking.returning_pc = 0;
		}
		stay_put(thread, looked_ns);
		return false;
	}
	set_unmoved_row(thread, NULL);
	forget_wait(thread);
	thread->looking.returning_pc = 0;
	if (!thread_read_stat(thread, &stat) || thread->life.is_zombie)
		return false;
	confirm_program(thread, &stat);
	subjects_note_look(thread, &stat);

	ThreadState state = state_of(thread, &stat, readable ? line.running : stat.state == 'R');
	Row *row = recording_add_row(recording_of(thread), thread->record, state);
	row->captured_ns = looked_ns;
	if (stat.has_no_user_stack && thread->ticking.is_due && thread_is_newborn(thread)) {
		pending_add_running(thread,
				    row); /* its tick may have come before it began to exit */
	} else if (stat.has_no_user_stack) {
		row->stack = empty_stack(thread, END_KERNEL);
	} else if (!readable || !thread->process->program.space) {
		bool has_gone = means_gone(readable ? thread->process->program.failure : reason);
		row->stack = empty_stack(thread, has_gone ? END_MISSED : END_NOT_PAUSED);
		/* With Yama, a process can become unreadable by being orphaned. */
		if (!readable && thread->process->program.space)
			warn_of_failed_look(thread, reason);
	} else if (state == STATE_RUNNING) {
		record_running(thread, row, schedstat, &stat);
	} else if (state == STATE_BLOCKED && catching_held_up_shot(thread)) {
		row->state = STATE_RUNNING;
		pending_add_running(thread, row);
	} else {
		record_blocked(thread, row, schedstat, &stat, &line);
	}
	hazards_note_wait(thread, readable && state == STATE_BLOCKED ? &line.call : NULL);
	return row->state == STATE_RUNNING;
}

/* Until its call has been mended, it stays where the pause found it. Returns whether it is running.
 */
static bool record_mend(WatchedThread *thread)
{
	const Pausing *pausing = &thread->pausing;
	TaskStat stat;
	if (!thread_read_stat(thread, &stat) || thread->life.is_zombie)
		return false;
	bool waits = mend_awaits_peer(pausing->mend) || stat.state == 'S' || stat.state == 'D';
	Row *row = recording_add_row(recording_of(thread), thread->record,
				     waits ? STATE_BLOCKED : STATE_RUNNING);
	row->stack = g_rc_box_acquire(pausing->stack);
	row->syscall = syscall_name(pausing->call.number);
	forget_wait(thread);
	describe_wait(thread, row, &pausing->call, 0);
	set_unmoved_row(thread, NULL);
	return !waits;
}

/* It was there a moment ago, and so short a life is seldom spent waiting. */
static void record_vanished(WatchedThread *thread)
{
	const WatchedThread *eldest = thread->process->threads.all->pdata[0];
	if (!*thread->record->name)
		memcpy(thread->record->name, eldest->record->name, THREAD_NAME_SIZE);
	Row *row = recording_add_row(recording_of(thread), thread->record, STATE_RUNNING);
	pending_add_running(thread, row);
}

/* The counters change only once a woken thread has got a CPU. To ask every idle thread of a large
 * pool would double the cost of a shot. */
static bool waits_for_cpu_in_call(WatchedThread *thread, const Schedstat *schedstat)
{
	const Looking *looking = &thread->looking;
	bool is_worth_asking = thread->process->threads.all->len <= FEW_THREADS ||
			       thread->process->sampler->shot_ns < looking->lively_until_ns;
	SyscallLine line;
	Schedstat again;
	return is_worth_asking && looking->unmoved_row->state == STATE_BLOCKED &&
	       !looking->returning_pc && task_read_syscall(&thread->task, &line) && line.running &&
	       thread_read_schedstat(thread, &again) && same_schedstat(schedstat, &again);
}

static void record_woken(WatchedThread *thread, int64_t looked_ns)
{
	const Row *blocked = thread->looking.unmoved_row;
	Row *row = recording_add_row(recording_of(thread), thread->record, STATE_RUNNING);
	row->captured_ns = looked_ns;
	row->stack = g_rc_box_acquire(blocked->stack);
	row->syscall = blocked->syscall;
}

static void look(WatchedThread *thread)
{
	Looking *looking = &thread->looking;
	const Pausing *pausing = &thread->pausing;
	Schedstat schedstat;
	int64_t looked_ns = now_ns();
	if (!thread_read_schedstat(thread, &schedstat))
		return;
	collect_mend(thread);
	bool running = false;
	looking->ran_since_last_shot = !looking->unmoved_row || !looking->unmoved_row->stack ||
				       !same_schedstat(&schedstat, &looking->when_blocked);
	if (thread_is_being_mended(thread) && pausing->stack && thread->process->program.space)
		running = record_mend(thread);
	else if (looking->unmoved_row && pausing->is_seized && pausing->kind == PAUSE_WHILE_BLOCKED)
		repeat_pending_wait(thread);
	else if (looking->ran_since_last_shot)
		running = look_closely(thread, &schedstat);
	else if (waits_for_cpu_in_call(thread, &schedstat))
		record_woken(thread, looked_ns);
	else
		stay_put(thread, looked_ns);

	if (looking->ran_since_last_shot && thread->record->last_seen_ns) {
		looking->lively_until_ns = looked_ns + LIVELY_NS;
		thread->task.busy = true;
	}
	thread_note_seen(thread);
	habits_note_look(thread, running);
	queueing_expire(thread);
	placement_note_thread(&thread->process->sampler->placement, thread->life.cpu, running,
			      thread->life.is_real_time);
}

void look_at(WatchedThread *thread)
{
	guint rows = recording_of(thread)->rows->len;
	look(thread);
	if (recording_of(thread)->rows->len == rows && thread_is_newborn(thread) &&
	    judge_ended_newborn(thread))
		record_vanished(thread);
	const GPtrArray *all = recording_of(thread)->rows;
	if (all->len > rows)
		add_setting(thread, all->pdata[all->len - 1]);
}

static bool is_pending_at(const WatchedThread *thread, const SyscallLine *line)
{
	for (guint i = 0; i < thread->pending.blocked->len; i++) {
		const PendingWait *waiting =
			&g_array_index(thread->pending.blocked, PendingWait, i);
		if (waiting->sp == line->sp && waiting->pc == line->pc)
			return true;
	}
	return false;
}

void look_again(WatchedThread *thread)
{
	Schedstat schedstat;
	SyscallLine line;
	if (!thread->process->program.space || !thread_read_schedstat(thread, &schedstat) ||
	    !task_read_syscall(&thread->task, &line) || line.running ||
	    !is_pending_at(thread, &line))
		return;
	int64_t captured_ns = now_ns();
	g_auto(Walk) walk = { thread };
	g_autoptr(RawStack) stack =
		copy_blocked_stack(&walk, &schedstat, &line) ? walk_finish(&walk) : NULL;
	if (stack)
		pending_fill_blocked(thread, stack, line.sp, line.pc, captured_ns, false);
}
