#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "mend/fragile.h"
#include "mend/mend_state.h"

#define SHORTEST_POLL_NS (20 * NS_PER_US)
#define LONGEST_POLL_NS NS_PER_MS
#define SIGNAL_INTERVAL_NS NS_PER_MS
/* For threads to stop once we must end, and before one is taken to be unable to. */
#define LAST_PATIENCE_NS NS_PER_S
#define STOP_PATIENCE_NS (5 * NS_PER_MS)
enum { LATE_STACK_BYTES = 256 << 10 };

bool mend_set_result(Mend *mend, int64_t result)
{
	PtraceRegisters registers = registers_with_result(mend->stopped, result);
	return pause_set_registers(&mend->pause, &registers);
}

MendOutcome mend_run_to_syscall(Mend *mend)
{
	pause_run_to_syscall(&mend->pause);
	mend->is_running = true;
	mend->progress_ns = now_ns();
	return MEND_OPEN;
}

bool mend_has_real_signal(Mend *mend)
{
	Signals signals;
	if (mend->pause.cause == STOP_JOB_CONTROL || !task_read_signals(&mend->task, &signals))
		return true;
	return (signals.pending | signal_bit(mend->pause.intercepted_signal)) & ~signals.discarded;
}

/* One for the process may soon be taken by another thread, so it must be seen twice. */
static bool has_lasting_signal(Mend *mend, int64_t current_ns)
{
	if (current_ns - mend->signals_read_ns < SIGNAL_INTERVAL_NS)
		return false;
	bool had_signal = mend->had_signal;
	mend->signals_read_ns = current_ns;
	mend->had_signal = mend_has_real_signal(mend);
	return had_signal && mend->had_signal;
}

bool mend_wait_is_over(Mend *mend, int64_t moved_ns)
{
	int64_t current_ns = now_ns(), timeout_ns = mend->transfer.socket.timeout_ns;
	return has_lasting_signal(mend, current_ns) ||
	       (timeout_ns && current_ns - moved_ns > timeout_ns);
}

static MendOutcome give_verdict(Mend *mend)
{
	return mend->verdict;
}

static void replace_result(Mend *mend, int64_t result)
{
	mend_set_result(mend, result);
	mend->verdict = MEND_DONE;
	if (result == RESTART_UNLESS_HANDLED && !STOP_PRECEDES_RESTART)
		mend->step = mend_step_restart;
}

/* A call that loses its work must be seen through, or each pause would start it afresh. */
static void repeat_and_watch(Mend *mend, int64_t restart)
{
	mend_set_result(mend, restart);
	mend->inside.repeats = true;
	mend->step = mend_step_inside;
}

static void mend_failure(Mend *mend, const Syscall *call, int64_t result)
{
	const SyscallTraits *traits = syscall_traits(call->number);
	if (result == RESTART_WITH_TIME_LEFT) {
		/* Its filter may not allow restart_syscall, but it allows this call. */
		if (call->number != SYS_restart_syscall && task_has_seccomp_filter(&mend->task))
			replace_result(mend, RESTART_UNLESS_HANDLED);
		return;
	}
	bool is_other_failure = traits->failure && result == -traits->failure;
	if (result != -EINTR && !is_other_failure)
		return;
	/* A first argument that had to be recovered may be what a signal's handler left behind. */
	if (!STOP_PRECEDES_RESTART && !stop_can_fail(&mend->caller, call))
		return;
	/* Unlike its siblings, this leaves a real signal the EINTR that it is owed. */
	int64_t restart = is_other_failure ? RESTART_ALWAYS : RESTART_UNLESS_HANDLED;
	if (traits->effect == EFFECT_FAILS_THOUGH_DONE)
		replace_result(mend, 0);
	else if (traits->effect == EFFECT_UNDOES_WORK && !mend_has_real_signal(mend))
		repeat_and_watch(mend, restart);
	else if (call->number != SYS_ptrace || syscall_argument(call, FIRST) == PTRACE_TRACEME)
		replace_result(mend, restart);
}

bool mend_rewind_copy(Mend *mend)
{
	Transfer *transfer = &mend->transfer;
	const SyscallTraits *traits = transfer->traits;
	g_auto(FileOffset) from = NO_FILE_OFFSET, to = NO_FILE_OFFSET;
	if (traits->shape != SHAPE_COPY ||
	    !file_offset_open(&to, &mend->task, &mend->pause, &transfer->call, traits->descriptor,
			      traits->offset) ||
	    !file_offset_open(&from, &mend->task, &mend->pause, &transfer->call, traits->source,
			      traits->source_offset))
		return false;
	file_offset_set(&from, from.value - transfer->result);
	file_offset_set(&to, to.value - transfer->result);
	return true;
}

static void mend_transfer(Mend *mend, const Syscall *call, int64_t result)
{
	TransferVerdict verdict = transfer_judge(&mend->transfer, &mend->caller, call, result);
	if (verdict == TRANSFER_WHOLE || mend_has_real_signal(mend))
		return;
	if (verdict == TRANSFER_IN_DOUBT)
		mend->verdict = MEND_FAILED;
	else if (verdict == TRANSFER_REPEATABLE || mend_rewind_copy(mend))
		repeat_and_watch(mend, RESTART_ALWAYS);
	else if (mend_begin_outside(mend))
		mend->step = mend_step_outside;
	else
		mend->step = mend_step_inside;
}

void mend_judge_result(Mend *mend, const Syscall *call, int64_t result)
{
	mend->step = give_verdict;
	mend->transfer = (Transfer){ *call, syscall_traits(call->number), .result = result };
	mend->inside = (InsideMend){ .first_result = result, .peer = -1, .moved_ns = now_ns() };
	if (mend->pause.lacks_argument)
		mend->verdict = result == -EINTR || mend->transfer.traits->shape ? MEND_FAILED
										 : MEND_NEEDLESS;
	else if (call->number != NO_SYSCALL && result < 0)
		mend_failure(mend, call, result);
	else if (call->number != NO_SYSCALL && result > 0)
		mend_transfer(mend, call, result);
}

/* The kernel takes the step for its own, and raises no signal. The next stop is like the first. */
static MendOutcome finish_step(Mend *mend)
{
	pause_finish_step(&mend->pause);
	mend->step = NULL;
	mend->is_running = mend->needs_interrupt = true;
	mend->progress_ns = now_ns();
	return MEND_OPEN;
}

static void diagnose(Mend *mend)
{
	mend->task.tid = mend->pause.tid;
	mend->stopped = mend->pause.registers;
	mend->step = give_verdict;
	mend->verdict = MEND_NEEDLESS;
	if (mend->pause.cause == STOP_EXEC) {
		mend->transfer.call.number = SYS_execve;
		if (mend_begin_exec(mend))
			mend->step = mend_step_exec;
		return;
	}
	if (mend->pause.cause == STOP_ASKED && mend->pause.has_registers &&
	    registers_are_stepping(&mend->stopped)) {
		mend->step = finish_step;
		return;
	}
	Syscall call = pause_finished_call(&mend->pause);
	mend_judge_result(mend, &call, syscall_result(&mend->stopped));
}

Mend *mend_await(const Pause *pause)
{
	Mend *mend = g_atomic_rc_box_new0(Mend);
	mend->pause = *pause;
	mend->task = task_of(pause->pid, pause->tid);
	mend->caller = (Caller){ &mend->task, pause_peek, &mend->pause };
	mend->outside.fd = mend->inside.peer = -1;
	mend->outside.source = NO_FILE_OFFSET;
	mend->is_running = true;
	mend->progress_ns = pause->requested_ns;
	mend->verdict = MEND_NEEDLESS;
	return mend;
}

Mend *mend_begin(const Pause *pause)
{
	Mend *mend = mend_await(pause);
	mend->is_running = false;
	diagnose(mend);
	return mend;
}

static void mend_clear(void *mend)
{
	task_close(&((Mend *)mend)->task);
	g_free((void *)((Mend *)mend)->late.stack);
}

void mend_release(Mend *mend)
{
	g_atomic_rc_box_release_full(mend, mend_clear);
}

static void close_streams(Mend *mend)
{
	mend_end_outside(mend);
	close_descriptor(&mend->inside.peer);
}

static bool conclude(Mend *mend)
{
	close_streams(mend);
	task_close(&mend->task);
	mend->outcome = mend->verdict;
	return true;
}

static void keep_late_stack(Mend *mend)
{
	Snapshot *snapshot = &mend->late;
	Syscall call;
	if (!mend->pause.has_registers || mend->pause.cause == STOP_EXEC)
		return;
	registers_from_ptrace(&mend->pause.registers, snapshot, &call);
	uint8_t *stack = g_realloc((void *)snapshot->stack, LATE_STACK_BYTES);
	snapshot->stack = stack;
	snapshot->stack_address = registers_sp(&mend->pause.registers);
	snapshot->stack_size =
		pause_peek(&mend->pause, snapshot->stack_address, stack, LATE_STACK_BYTES);
	mend->late_ns = now_ns();
}

static PauseState find_stop(Mend *mend)
{
	/* One that we hold can still be killed, and replaced by another thread's exec. */
	if (!mend->is_running && mend->step != mend_step_outside && !mend->inside.is_held)
		return PAUSE_STOPPED;
	PauseState state = pause_poll(&mend->pause);
	if (state != PAUSE_STOPPED)
		return state;
	mend->is_running = mend->needs_interrupt = false;
	bool is_first_stop = !mend->step;
	if (is_first_stop || mend->pause.cause == STOP_EXEC) {
		close_streams(mend);
		diagnose(mend);
	}
	if (is_first_stop)
		keep_late_stack(mend);
	return state;
}

bool mend_advance(Mend *mend)
{
	if (mend->outcome != MEND_OPEN)
		return true;
	int64_t began_ns = now_ns();
	PauseState state = find_stop(mend);
	if (state == PAUSE_PENDING && mend->step == mend_step_inside)
		mend_watch_inside(mend);
	if (state == PAUSE_PENDING && mend->needs_interrupt &&
	    began_ns - mend->progress_ns >= SHORTEST_POLL_NS) {
		pause_interrupt(&mend->pause);
		mend->needs_interrupt = false;
	}
	if (state != PAUSE_STOPPED)
		return state == PAUSE_GONE && conclude(mend);
	bool has_work = mend->step != give_verdict;
	MendOutcome outcome = mend->step(mend);
	if (has_work && mend->progress_ns >= began_ns)
		mend->cost_ns += now_ns() - began_ns;
	if (outcome == MEND_OPEN)
		return false;
	mend->verdict = outcome;
	mend->step = give_verdict;
	mend->is_running = !pause_release(&mend->pause);
	return !mend->is_running && conclude(mend);
}

bool mend_is_brief(const Mend *mend)
{
	return mend->step == mend_step_restart && mend->outcome == MEND_OPEN;
}

int64_t mend_due_ns(const Mend *mend, struct pollfd *sooner)
{
	int64_t current_ns = now_ns();
	bool is_outside = mend->step == mend_step_outside;
	bool writes = mend->transfer.traits && mend->transfer.traits->writes;
	*sooner = (struct pollfd){ is_outside ? mend->outside.fd : mend->inside.peer,
				   writes ? POLLOUT : POLLIN };
	if (is_outside && !mend->awaits_peer)
		return current_ns;
	return current_ns +
	       CLAMP((current_ns - mend->progress_ns) / 16, SHORTEST_POLL_NS, LONGEST_POLL_NS);
}

/* One that sleeps where a stop does no harm, such as the parent of a vfork, may never stop. */
static bool can_be_dropped(Mend *mend)
{
	if (mend->step == give_verdict) /* it could not be detached */
		return true;
	if (mend->step || now_ns() - mend->progress_ns < STOP_PATIENCE_NS)
		return false;
	TaskStat stat;
	SyscallLine line;
	mend->task.tid = mend->pause.tid;
	if (!task_read_stat(&mend->task, &stat) || stat.state == 'Z')
		return true;
	return stat.state == 'D' && task_read_syscall(&mend->task, &line) && !line.running &&
	       judge_fragility(&mend->caller, &line.call) <= WAIT_UNKNOWN;
}

static void hurry(Mend *mend)
{
	if (!mend->must_end && mend->is_running)
		pause_interrupt(&mend->pause);
	mend->must_end = true;
}

void mends_finish(GPtrArray *mends, const _Atomic bool *must_end)
{
	g_autofree struct pollfd *watched = g_new(struct pollfd, mends->len);
	for (int64_t deadline_ns = INT64_MAX; now_ns() < deadline_ns;) {
		int64_t due_ns = INT64_MAX;
		nfds_t count = 0;
		bool is_needed = false;
		for_each (Mend, mend, mends) {
			if (deadline_ns != INT64_MAX && mend->outcome == MEND_OPEN)
				hurry(mend);
			if (mend_advance(mend))
				continue;
			int64_t its_due_ns = mend_due_ns(mend, &watched[count++]);
			due_ns = MIN(due_ns, its_due_ns);
			is_needed |= !can_be_dropped(mend);
		}
		if (!is_needed)
			break;
		if (*must_end && deadline_ns == INT64_MAX)
			deadline_ns = now_ns() + LAST_PATIENCE_NS;
		int64_t wait_ns = due_ns - now_ns();
		ppoll(watched, count, &(struct timespec){ 0, MAX(wait_ns, 0) }, NULL);
	}
	for_each (Mend, mend, mends)
		if (mend->outcome == MEND_OPEN)
			conclude(mend);
}

MendOutcome mend_outcome(const Mend *mend)
{
	return mend->outcome;
}

bool mend_awaits_peer(const Mend *mend)
{
	return mend->awaits_peer;
}

long mend_syscall(const Mend *mend)
{
	return mend->transfer.call.number;
}

const Snapshot *mend_late_snapshot(const Mend *mend, int64_t *taken_ns)
{
	*taken_ns = mend->late_ns;
	return mend->late.stack ? &mend->late : NULL;
}

int64_t mend_cost_ns(const Mend *mend)
{
	return mend->cost_ns;
}
