#include "record/sampler.h"

#include "record/choice.h"
#include "record/warnings.h"

/* A stop that takes longer has had to wait for something other than us. */
#define PROMPT_STOP_NS (150 * NS_PER_US)
/* So many polls too, as time passes also while the whole machine stands still. */
#define LISTENING_NS (10 * NS_PER_MS)
enum { LISTENING_POLLS = 50 };

static GPtrArray *mend_list_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)mend_release);
}

void mends_init(Mends *mends)
{
	*mends = (Mends){ mend_list_new() };
}

void mends_clear(Mends *mends)
{
	g_ptr_array_unref(mends->open);
}

void mends_reset(Mends *mends)
{
	mends->done = mends->failed = 0;
}

bool thread_is_held(const WatchedThread *thread)
{
	const Pausing *pausing = &thread->pausing;
	return pausing->is_seized || pausing->mend;
}

bool thread_is_being_mended(const WatchedThread *thread)
{
	return thread->pausing.mend && !thread->pausing.is_seized;
}

/* A thread that is slow to stop, being in a long system call or in the queue for a CPU, does so
 * where it stood all along. */
static void fill_from_late_stop(WatchedThread *thread)
{
	const Program *program = &thread->process->program;
	int64_t taken_ns;
	const Snapshot *snapshot = mend_late_snapshot(thread->pausing.mend, &taken_ns);
	if (!snapshot || !program->space || taken_ns < program->code_replaced_ns ||
	    thread->pausing.kind == PAUSE_WHILE_BLOCKED)
		return;
	g_auto(Walk) walk = { thread, .snapshot = *snapshot };
	walk_adopt(&walk);
	g_autoptr(RawStack) stack = walk_finish(&walk);
	if (stack)
		pending_fill_running(thread, pending_running_before(thread, taken_ns), stack, NULL,
				     taken_ns);
}

static bool mend_has_ended(const WatchedThread *thread)
{
	return thread_is_being_mended(thread) && mend_outcome(thread->pausing.mend) != MEND_OPEN;
}

static void account_for_mend(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	const Pausing *pausing = &thread->pausing;
	MendOutcome outcome = mend_outcome(pausing->mend);
	if (outcome == MEND_DONE) {
		sampler->mends.done++;
		hazards_note_mend(thread);
	} else if (outcome == MEND_FAILED) {
		sampler->mends.failed++;
		hazards_note_failed_mend(thread, mend_syscall(pausing->mend));
	}
	if (mend_cost_ns(pausing->mend))
		costs_add_mend(&sampler->costs, &thread->costs, mend_cost_ns(pausing->mend),
			       now_ns());
}

void pausing_clear(WatchedThread *thread)
{
	if (mend_has_ended(thread))
		account_for_mend(thread);
	g_clear_pointer(&thread->pausing.mend, mend_release);
	g_clear_pointer(&thread->pausing.stack, raw_stack_release);
}

void collect_mend(WatchedThread *thread)
{
	if (!mend_has_ended(thread))
		return;
	fill_from_late_stop(thread);
	pausing_clear(thread);
}

static void interrupt(Pausing *pausing)
{
	pause_interrupt(&pausing->pause);
	pausing->is_interrupted = true;
}

bool begin_pause(WatchedThread *thread, PauseKind kind)
{
	Sampler *sampler = thread->process->sampler;
	Pausing *pausing = &thread->pausing;
	if (!pause_seize(&pausing->pause, sampler->tracing.tracer, thread->task.pid,
			 thread->task.tid)) {
		if (errno != ESRCH)
			hazards_note_refusal(thread);
		return false;
	}
	pausing->is_interrupted = false;
	pausing->polls = 0;
	if (kind != PAUSE_TO_LISTEN)
		interrupt(pausing);
	pausing->is_seized = true;
	pausing->kind = kind;
	pausing->before = thread->life.schedstat;
	pausing->last_pending_ns = pausing->pause.requested_ns;
	roster_add(thread);
	return true;
}

/* Time that the thread spent running or queueing before it stopped is no part of the pause. */
static int64_t time_of_stop(WatchedThread *thread, int64_t noticed_ns)
{
	const Pausing *pausing = &thread->pausing;
	int64_t requested_ns = pausing->pause.requested_ns;
	Schedstat now;
	if (pausing->kind == PAUSE_TO_LISTEN)
		return pausing->last_pending_ns;
	if (noticed_ns - requested_ns < PROMPT_STOP_NS || !thread_read_schedstat(thread, &now))
		return requested_ns;
	int64_t stopped_ns = requested_ns + (int64_t)(now.run_ns - pausing->before.run_ns) +
			     (int64_t)(now.runnable_ns - pausing->before.runnable_ns);
	return CLAMP(stopped_ns, pausing->last_pending_ns, noticed_ns);
}

bool has_stopped(WatchedThread *thread)
{
	Pausing *pausing = &thread->pausing;
	int64_t polled_ns = now_ns();
	switch (pause_poll(&pausing->pause)) {
	case PAUSE_STOPPED:
		pausing->mend = mend_begin(&pausing->pause);
		pausing->stopped_ns = time_of_stop(thread, polled_ns);
		return true;
	case PAUSE_GONE:
		pausing->is_seized = false;
		return false;
	default:
		pausing->last_pending_ns = polled_ns;
		pausing->polls++;
		if (!pausing->is_interrupted && pausing->polls > LISTENING_POLLS &&
		    polled_ns - pausing->pause.requested_ns > LISTENING_NS)
			interrupt(pausing);
		return false;
	}
}

bool copy_paused(Walk *walk, Syscall *call, GByteArray *buffer)
{
	WatchedThread *thread = walk->thread;
	Pause *pause = &thread->pausing.pause;
	if (!pause->has_registers || !thread->process->program.space || pause->cause == STOP_EXEC)
		return false;
	registers_from_ptrace(&pause->registers, &walk->snapshot, call);
	thread->pausing.call = *call;
	walk_copy(walk, buffer, pause_read, pause);
	return true;
}

void end_pause(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	Pausing *pausing = &thread->pausing;
	hazards_note_stop(thread, pausing->pause.intercepted_signal);
	/* Taken first, as the thread may preempt us the moment that it is free. */
	int64_t released_ns = now_ns();
	if (!mend_advance(pausing->mend))
		g_ptr_array_add(sampler->mends.open, g_atomic_rc_box_acquire(pausing->mend));
	pausing->is_seized = false;
	pausing->stops++;
	costs_add_pause(&sampler->costs, &thread->costs, released_ns - pausing->stopped_ns,
			released_ns);
}

/* A thread that we free from its own CPU resumes on an idle one, most often the one that we left
 * and would now go back to. */
static void follow_to_new_cpu(WatchedThread *thread)
{
	int old_cpu = thread->life.cpu;
	TaskStat stat;
	if (thread->pausing.kind == PAUSE_ORDINARY && thread_read_stat(thread, &stat))
		placement_note_move(&thread->process->sampler->placement, old_cpu, stat.cpu);
}

/* `held_ns` is a moment at which it certainly stood there. The time of its stop is only an
 * estimate, and may lie in a window that it had left by then. */
static void fill_with(WatchedThread *thread, RawStack *stack, const Snapshot *snapshot,
		      int64_t held_ns)
{
	const Pausing *pausing = &thread->pausing;
	const uint64_t *registers = snapshot->registers.values;
	if (pausing->kind != PAUSE_WHILE_BLOCKED)
		pending_fill_running(thread, thread->pending.running->len, stack,
				     syscall_name(pausing->call.number), held_ns);
	else if (snapshot->in_syscall)
		pending_fill_blocked(thread, stack, registers[REGISTER_SP], registers[REGISTER_PC],
				     held_ns, true);
}

static void warn_of_skew(const WatchedThread *thread)
{
	bool is_real_time = thread->life.is_real_time;
	if (!is_real_time && !facts_of(thread).is_out_of_reach)
		return;
	sampler_warn(thread->process->sampler, WARNING_CPU_OUT_OF_REACH,
		     "process %d %s, so system calls get more than their share of its samples; %s, "
		     "or allow perf events",
		     thread->task.pid,
		     is_real_time ? "has real-time threads, which cannot be preempted"
				  : "runs on CPUs that stackshot may not use",
		     is_real_time ? "run as root" : "give stackshot the same CPUs");
}

static void collect(WatchedThread *thread)
{
	Pausing *pausing = &thread->pausing;
	g_auto(Walk) walk = { thread };
	Syscall call;
	bool copied = copy_paused(&walk, &call, thread->process->sampler->buffers.stack);
	bool in_syscall = walk.snapshot.in_syscall;
	if (copied && pausing->kind != PAUSE_WHILE_BLOCKED)
		copy_path_argument(&walk, &call);
	if (pausing->kind == PAUSE_WHILE_BLOCKED && in_syscall)
		thread_read_schedstat(thread, &pausing->when_left);
	int64_t held_ns = now_ns();
	end_pause(thread);
	follow_to_new_cpu(thread);
	collect_mend(thread);
	bool stays_in_call = thread_is_being_mended(thread);
	if (in_syscall && pausing->kind != PAUSE_WHILE_BLOCKED)
		habits_note_call(thread);
	if (in_syscall && pausing->kind == PAUSE_FROM_AFAR)
		warn_of_skew(thread);
	bool is_on_trial = pausing->kind == PAUSE_ON_TRIAL || pausing->kind == PAUSE_TO_LISTEN;
	if (is_on_trial && in_syscall && !stays_in_call) {
		thread_read_schedstat(thread, &pausing->when_left);
		return;
	}

	g_autoptr(RawStack) stack = copied ? walk_finish(&walk) : NULL;
	if (stack && pausing->kind == PAUSE_IN_FAULT)
		name_faulted_file(thread, &walk.snapshot);
	if (pausing->kind != PAUSE_WHILE_BLOCKED)
		stack = with_subject(&walk, &call, stack);
	if (stack)
		fill_with(thread, stack, &walk.snapshot, held_ns);
	if (stays_in_call)
		pausing->stack = g_steal_pointer(&stack);
}

bool sampler_is_tracing(const Sampler *sampler)
{
	return sampler->tracing.tracer && tracer_count(sampler->tracing.tracer);
}

bool sampler_is_only_mending(const Sampler *sampler)
{
	guint mends = sampler->mends.open->len;
	return mends && tracer_count(sampler->tracing.tracer) <= mends;
}

void advance_mends(Sampler *sampler)
{
	GPtrArray *mends = sampler->mends.open;
	for (guint i = mends->len; i-- > 0;)
		if (mend_advance(mends->pdata[i]))
			g_ptr_array_remove_index_fast(mends, i);
}

bool collect_pauses(Sampler *sampler)
{
	GPtrArray *active = sampler->roster.active, *mends = sampler->mends.open;
	for (guint i = 0; sampler_is_tracing(sampler) && i < active->len; i++) {
		WatchedThread *thread = active->pdata[i];
		if (thread->pausing.is_seized && has_stopped(thread))
			collect(thread);
	}
	advance_mends(sampler);
	return tracer_count(sampler->tracing.tracer) > mends->len;
}

GPtrArray *take_open_mends(Sampler *sampler)
{
	GPtrArray *mends = sampler->mends.open;
	sampler->mends.open = mend_list_new();
	/* Simply let go, it could find its call disturbed with nobody to mend it. */
	for_each (WatchedThread, thread, sampler->roster.active) {
		Pausing *pausing = &thread->pausing;
		if (!pausing->is_seized)
			continue;
		if (!pausing->is_interrupted)
			interrupt(pausing);
		pausing->is_seized = false;
		pausing->mend = mend_await(&pausing->pause);
		g_ptr_array_add(mends, g_atomic_rc_box_acquire(pausing->mend));
	}
	return mends;
}
