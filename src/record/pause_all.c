#include "record/pause_all.h"

#include "mend/fragile.h"

/* The others stay stopped while we wait for a thread that is slow to. */
#define PATIENCE_NS (100 * NS_PER_MS)
#define POLL_NS (30 * NS_PER_US)
/* Threads that have not yet stopped can start others. */
enum { MOST_LISTINGS = 4 };

typedef struct {
	WatchedThread *thread;
	char state; /* as it was before the pause */
	bool has_stopped, is_copied;
	Walk walk;
	Syscall call;
	GByteArray *buffer;
	Row *row;
} Member;

static void member_free(void *element)
{
	Member *member = element;
	walk_clear(&member->walk);
	g_byte_array_unref(member->buffer);
	g_free(member);
}

static void enlist(WatchedThread *thread, GPtrArray *members)
{
	TaskStat stat;
	Schedstat schedstat;
	collect_mend(thread);
	thread_read_schedstat(thread, &schedstat);
	if (!thread_read_stat(thread, &stat) || thread->life.is_zombie)
		return;
	confirm_program(thread, &stat);
	walk_prepare(thread);
	thread_note_seen(thread);
	Member *member = g_new(Member, 1);
	*member = (Member){ thread, stat.has_no_user_stack ? 'K' : stat.state,
			    .walk = { thread, true }, .buffer = g_byte_array_new() };
	g_ptr_array_add(members, member);
}

/* To finish it would tie us to the thread for as long as it is blocked. */
static bool waits_in_transfer(WatchedThread *thread)
{
	Caller caller = caller_of(thread);
	SyscallLine line;
	return task_read_syscall(&thread->task, &line) && !line.running &&
	       judge_fragility(&caller, &line.call) == WAIT_IS_CUT;
}

static bool should_pause(const Member *member)
{
	WatchedThread *thread = member->thread;
	Hazard hazard = hazards_of(thread);
	if (!thread->process->program.space || member->state == 'K' || thread_is_held(thread) ||
	    hazard == HAZARD_REFUSED || hazard == HAZARD_UNMENDED_CALL)
		return false;
	/* These stand still anyway, and the parent of one that job control has stopped would
	 * notice. */
	return !thread->process->sampler->can_look_gently ||
	       (member->state != 'T' && member->state != 'D' && !waits_in_transfer(thread));
}

static void wait_for_stops(GPtrArray *members, int64_t deadline_ns)
{
	for (bool waiting = true; waiting && now_ns() < deadline_ns;) {
		waiting = false;
		for_each (Member, member, members) {
			if (!member->thread->pausing.is_seized || member->has_stopped)
				continue;
			member->has_stopped = has_stopped(member->thread);
			/* One in uninterruptible sleep is not going anywhere. */
			waiting |= !member->has_stopped && member->state != 'D';
		}
		if (waiting)
			sleep_until(now_ns() + POLL_NS);
	}
}

static void stop_everyone(WatchedProcess *process, GPtrArray *members)
{
	int64_t deadline_ns = now_ns() + PATIENCE_NS;
	guint enlisted = 0;
	placement_roam(&process->sampler->placement);
	for (int listing = 0; listing < MOST_LISTINGS && enlisted < process->threads.all->len;
	     listing++) {
		guint first = members->len;
		while (enlisted < process->threads.all->len)
			enlist(process->threads.all->pdata[enlisted++], members);
		for (guint i = first; i < members->len; i++) {
			Member *member = members->pdata[i];
			if (should_pause(member))
				begin_pause(member->thread, PAUSE_ORDINARY);
		}
		wait_for_stops(members, deadline_ns);
		if (count_threads(process->record->pid) > process->threads.all->len)
			find_new_threads(process);
	}
}

static void copy_member(Member *member)
{
	WatchedThread *thread = member->thread;
	Sampler *sampler = thread->process->sampler;
	if (!member->has_stopped && sampler->can_look_gently) {
		look_at(thread);
		return;
	}
	ThreadState state = state_for_letter(member->state);
	member->is_copied =
		member->has_stopped && copy_paused(&member->walk, &member->call, member->buffer);
	if (member->is_copied && state == STATE_BLOCKED && member->call.number == NO_SYSCALL)
		state = STATE_RUNNING; /* it woke in between */
	member->row = recording_add_row(sampler->recording, thread->record, state);
	member->row->captured_ns = now_ns();
	add_setting(thread, member->row);
	forget_wait(thread);
	if (!member->is_copied)
		return;
	member->row->syscall = syscall_name(member->call.number);
	bool may_be_in_futex =
		member->call.number == SYS_futex || member->call.number == SYS_restart_syscall;
	const Program *program = &thread->process->program;
	/* Only its script's frames tell a runtime's lock from any other futex. */
	if (may_be_in_futex && (program->runs_scripts || runtime_has_engine(program->runtime))) {
		member->row->stack = walk_finish(&member->walk);
		member->is_copied = false;
	}
	if (program->space)
		describe_wait(thread, member->row, &member->call,
			      member->walk.snapshot.registers.values[REGISTER_PC]);
}

/* They would otherwise stay stopped while all the stacks are walked. */
static void finish_brief_mends(GPtrArray *members)
{
	int64_t deadline_ns = now_ns() + PATIENCE_NS;
	for_each (Member, member, members) {
		const Mend *mend = member->has_stopped ? member->thread->pausing.mend : NULL;
		while (mend && mend_is_brief(mend) && now_ns() < deadline_ns) {
			sleep_until(now_ns() + POLL_NS);
			advance_mends(member->thread->process->sampler);
		}
	}
}

void shoot_all_at_once(WatchedProcess *process)
{
	g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(member_free);
	stop_everyone(process, members);
	uint32_t programs = process->program.number;
	for_each (Member, member, members)
		copy_member(member);
	for_each (Member, member, members)
		if (member->has_stopped)
			end_pause(member->thread);
	finish_brief_mends(members);

	for_each (Member, member, members) {
		/* An exec that one walk brings to light voids the rest. */
		if (member->is_copied && process->program.number == programs)
			member->row->stack = walk_finish(&member->walk);
		if (member->row && !member->row->stack)
			member->row->stack = empty_stack(
				member->thread, member->has_stopped ? END_MISSED : END_NOT_PAUSED);
	}
}
