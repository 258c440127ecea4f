#include "record/sampler.h"

/* Each takes locked memory, which ticks need more, unless the log can do their work. */
enum { MOST_LOGS = 16, MOST_LOGS_WITH_REGISTERS = 128 };
/* What a log adds to each of a thread's turns on a CPU, and how much of its time that may be. */
#define TURN_COST_NS NS_PER_US
enum { COST_ONE_PART_IN = 100 };
#define WEIGHING_NS (20 * NS_PER_MS)
/* On average, over all threads. */
#define TRIAL_GAP_NS (50 * NS_PER_MS)
#define UNUSED_LOG_NS NS_PER_S

void queueing_clear(WatchedThread *thread)
{
	thread->process->sampler->queueings.logs -= thread->queueing.log != NULL;
	g_clear_pointer(&thread->queueing.log, perf_ring_free);
	g_clear_pointer(&thread->queueing.stack, raw_stack_release);
}

void queueing_expire(WatchedThread *thread)
{
	if (thread->process->sampler->shot_ns - thread->queueing.seen_ns > UNUSED_LOG_NS)
		queueing_clear(thread);
}

static bool log_is_dear(int64_t turns, int64_t time_ns)
{
	return turns * TURN_COST_NS * COST_ONE_PART_IN >= time_ns + NS_PER_MS;
}

/* Between two shots there is too little time to tell, unless it switches far too often. */
static void weigh_turns(Queueing *queueing, int64_t turns, int64_t seen_ns)
{
	queueing->turns += turns;
	if (seen_ns - queueing->weighed_ns < WEIGHING_NS) {
		queueing->switches_too_often |= log_is_dear(turns, seen_ns - queueing->seen_ns);
		return;
	}
	queueing->switches_too_often = log_is_dear(queueing->turns, seen_ns - queueing->weighed_ns);
	queueing->turns = 0;
	queueing->weighed_ns = seen_ns;
}

static void open_or_close_log(WatchedThread *thread, int64_t seen_ns)
{
	Sampler *sampler = thread->process->sampler;
	Queueing *queueing = &thread->queueing;
	const Habits *habits = &thread->habits;
	int64_t cost_ns = habits->turns * TURN_COST_NS;
	weigh_turns(queueing, habits->turns, seen_ns);
	queueing->seen_ns = seen_ns;
	if (queueing->log)
		costs_add_ticks(&sampler->costs, &thread->costs, 0, cost_ns, seen_ns);

	bool with_registers = sampler->tickers.sight == TICKS_SEE_ALL;
	bool is_of_use = with_registers ? habits_queues(habits) : habits_queues_after_waits(habits);
	int most_logs = with_registers ? MOST_LOGS_WITH_REGISTERS : MOST_LOGS;
	if (!is_of_use || queueing->switches_too_often) {
		queueing_clear(thread);
	} else if (!queueing->log && sampler->tickers.sight &&
		   sampler->queueings.logs < most_logs) {
		queueing->log = switch_log_open(thread->task.tid, with_registers);
		sampler->queueings.logs += queueing->log != NULL;
	}
}

/* NULL if it has had a CPU since. */
static RawStack *read_stack(WatchedThread *thread, const Departure *departure)
{
	Sampler *sampler = thread->process->sampler;
	const Program *program = &thread->process->program;
	if (!program->space || departure->time_ns <= program->code_replaced_ns)
		return NULL;
	g_auto(Walk) walk = { thread, .snapshot = departure->snapshot };
	walk_copy(&walk, sampler->buffers.stack, address_space_read, program->space);
	Departure latest;
	if (!switch_log_find_departure(thread->queueing.log, INT64_MAX, &latest) ||
	    latest.time_ns != departure->time_ns)
		return NULL;
	if (walk.snapshot.in_syscall)
		habits_note_call(thread);
	costs_add_ticks(&sampler->costs, &thread->costs, 1, 0, now_ns());
	return with_subject(&walk, NULL, walk_finish(&walk));
}

static RawStack *stack_at(WatchedThread *thread, const Departure *departure)
{
	Queueing *queueing = &thread->queueing;
	if (!queueing->stack || queueing->left_ns != departure->time_ns) {
		g_clear_pointer(&queueing->stack, raw_stack_release);
		queueing->stack = read_stack(thread, departure);
		queueing->left_ns = departure->time_ns;
	}
	return acquire_if_any(queueing->stack);
}

/* By the log as it is now, so that little time passes before the copy. A wait that began after the
 * thread was seen running is not this sample's. */
static bool can_be_read(WatchedThread *thread, int64_t seen_ns, Departure *departure)
{
	return thread->queueing.log && !thread_is_held(thread) &&
	       switch_log_find_departure(thread->queueing.log, INT64_MAX, departure) &&
	       departure->has_registers &&
	       (!departure->was_to_wait || departure->time_ns <= seen_ns);
}

/* Where the kernel is hidden, only a pause can show that it has taken to giving way in a call. */
static bool draws_trial(const WatchedThread *thread, int64_t gap_ns)
{
	const Sampler *sampler = thread->process->sampler;
	double mean_ns = (double)TRIAL_GAP_NS * MAX(sampler->roster.active->len, 1);
	return sampler->tickers.sight == TICKS_SEE_USER_CODE &&
	       g_rand_double(sampler->jitter) * mean_ns < (double)gap_ns;
}

RawStack *queueing_note_running(WatchedThread *thread, int64_t seen_ns)
{
	Queueing *queueing = &thread->queueing;
	Departure latest, when_seen;
	bool is_readable = can_be_read(thread, seen_ns, &latest);
	AddressSpace *space = thread->process->program.space;
	if (is_readable && space)
		latest.snapshot.in_syscall = registers_are_in_syscall(&latest.snapshot.registers,
								      address_space_read, space);
	RawStack *stack = is_readable ? stack_at(thread, &latest) : NULL;
	bool was_queued =
		queueing->log && switch_log_find_departure(queueing->log, seen_ns, &when_seen);
	bool was_woken = was_queued && when_seen.was_to_wait;
	queueing->was_in_call = was_woken || (is_readable && latest.snapshot.in_syscall);
	queueing->may_be_in_call = was_woken || (was_queued && !when_seen.has_registers);
	queueing->is_due_for_trial = draws_trial(thread, seen_ns - queueing->seen_ns);
	open_or_close_log(thread, seen_ns);
	return stack;
}
