/* A thread gets a single tick for each shot that finds it running, after a little more CPU time.
 * Asking for it interrupts the thread, though, and costs more than the tick. So a thread that
 * always runs ticks steadily, about as often as we shoot, and each shot takes the next tick in
 * line. */
#include "record/sampler.h"

#include "capture/perf_ring.h"
#include "capture/trap_cost.h"
#include "record/choice.h"
#include "record/warnings.h"

enum {
	URGENT_TICK_US = 10,
	URGENT_BLIND_TICK_US = 50,
	SOONEST_TICK_US = 100,
	LATEST_TICK_US = 300
};
/* How far ticks and shots may drift apart before a tick is dropped or used twice. */
enum { MOST_DRIFT = 4 };
/* The timer of a steady tick is set anew whenever the thread gets a CPU. */
enum { MOST_TURNS_FOR_STEADY_TICKS = 8 };
/* Even an idle event adds most of a microsecond to each, which is soon dearer than opening anew. */
enum { MOST_TURNS_FOR_IDLE_TICKER = 32 };
/* A steady period changes often, or it would keep step with a loop of a few microseconds. */
enum { PERIODS_BEFORE_CHANGE = 16 };
#define LONGEST_POLL_NS (10 * NS_PER_MS)
#define UNUSED_TICKER_NS NS_PER_S
/* The count of a thread's CPU time can lag by a period of the scheduler's own timer. */
#define LOST_TICK_NS (12 * NS_PER_MS)

void tickers_init(Tickers *tickers)
{
	*tickers = (Tickers){ 0 };
	tickers->sight = ticker_try(&tickers->keeper);
	tickers->tick_ns = tickers->sight ? measure_tick_ns() : 0;
}

void tickers_clear(Tickers *tickers)
{
	close_descriptor(&tickers->keeper);
}

bool check_ticks(pid_t tid, GError **error)
{
	Ticker *ticker = ticker_open(tid, false);
	if (!ticker && errno != ESRCH) {
		g_autofree char *cause = perf_explain_refusal(errno);
		return fail(error, "--no-pause needs perf events, but %s, or leave out --no-pause",
			    cause);
	}
	ticker_free(ticker);
	return true;
}

static void forget_ticks(Ticking *ticking)
{
	g_queue_clear_full(&ticking->spare, (GDestroyNotify)raw_stack_release);
	g_clear_pointer(&ticking->latest, raw_stack_release);
	ticking->is_steady = ticking->is_due = false;
}

void stop_ticking(WatchedThread *thread)
{
	forget_ticks(&thread->ticking);
	g_clear_pointer(&thread->ticking.ticker, ticker_free);
}

static bool open_ticker(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	Ticking *ticking = &thread->ticking;
	/* An exec that gains privilege leaves it dead. */
	if (ticking->program != thread->process->program.number || ticking->is_small)
		stop_ticking(thread);
	if (!ticking->ticker)
		ticking->is_small = thread_is_newborn(thread) && !thread->habits.had_poor_tick;
	ticking->program = thread->process->program.number;
	if (ticking->ticker || (ticking->ticker = ticker_open(thread->task.tid, ticking->is_small)))
		return true;
	if (errno == ESRCH || errno == EACCES)
		return false;
	/* Each takes locked memory, of which there is little. */
	bool others_have_one = false;
	for_each (WatchedThread, other, sampler->roster.active) {
		others_have_one |= other->ticking.ticker != NULL;
		if (!other->ticking.is_due || other->ticking.is_steady)
			stop_ticking(other);
	}
	if ((ticking->ticker = ticker_open(thread->task.tid, ticking->is_small)))
		return true;
	if (!others_have_one)
		warn_of_lack_of_descriptors(sampler, errno);
	sampler->tickers.is_short |= others_have_one;
	return false;
}

static bool deserves_steady_ticks(const WatchedThread *thread)
{
	const Sampler *sampler = thread->process->sampler;
	/* Script frames and windows need a stack of the moment, and the last shot cannot wait. */
	return habits_always_runs(&thread->habits) && !habits_queues(&thread->habits) &&
	       !sampler->tickers.is_short && thread->habits.turns <= MOST_TURNS_FOR_STEADY_TICKS &&
	       !sampler->is_finishing && !has_windows(sampler->options) &&
	       !thread->process->program.runs_scripts;
}

static void charge(WatchedThread *thread, int ticks)
{
	Sampler *sampler = thread->process->sampler;
	int64_t lost_ns =
		ticks * sampler->tickers.tick_ns + ticker_take_cost_ns(thread->ticking.ticker);
	costs_add_ticks(&sampler->costs, &thread->costs, ticks, lost_ns, now_ns());
}

static void tick_steadily(WatchedThread *thread)
{
	Sampler *sampler = thread->process->sampler;
	Ticking *ticking = &thread->ticking;
	ticking->rate_hz = sampler->rate_hz;
	/* Each change forfeits half a period. */
	double mean_ns = 1e9 / sampler->rate_hz * (1 - 0.5 / PERIODS_BEFORE_CHANGE);
	ticking->period_ns = (int64_t)(mean_ns * g_rand_double_range(sampler->jitter, 0.9, 1.1));
	ticking->is_steady = true;
	ticker_tick_steadily(ticking->ticker, ticking->period_ns);
}

/* One that may be queueing is found where it waited if the tick comes at once. But where the kernel
 * is hidden, so short a period cannot tell a hidden tick from a late one; and any other fixed delay
 * would give all that waiting to one spot in the code that follows. */
static int64_t delay_of_single_tick(const WatchedThread *thread)
{
	const Sampler *sampler = thread->process->sampler;
	bool sees_all = sampler->tickers.sight == TICKS_SEE_ALL;
	int64_t soonest_ns = (sees_all ? URGENT_TICK_US : URGENT_BLIND_TICK_US) * NS_PER_US;
	if (thread_is_young(thread))
		return MAX(soonest_ns, thread->ticking.aim_ns - now_ns());
	if (sees_all && habits_queues(&thread->habits))
		return soonest_ns;
	return NS_PER_US * g_rand_int_range(sampler->jitter, SOONEST_TICK_US, LATEST_TICK_US);
}

bool request_tick(WatchedThread *thread)
{
	Ticking *ticking = &thread->ticking;
	if (ticking->is_due)
		return true;
	if (!open_ticker(thread)) {
		const Sampler *sampler = thread->process->sampler;
		bool waits_for_turn =
			sampler->tickers.is_short && sampler->options->method == METHOD_NO_PAUSE;
		ticking->refused_ns = waits_for_turn ? 0 : sampler->shot_ns;
		return false;
	}
	if (deserves_steady_ticks(thread)) {
		tick_steadily(thread);
	} else {
		ticking->period_ns = delay_of_single_tick(thread);
		ticker_tick_once(ticking->ticker, ticking->period_ns);
	}
	ticking->is_due = true;
	ticking->started_ns = now_ns();
	ticking->started_run_ns = thread->life.schedstat.run_ns;
	ticking->poll_ns =
		ticking->started_ns + ticking->period_ns + SOONEST_TICK_US * NS_PER_US / 2;
	return true;
}

void tick_newborn(WatchedThread *thread, int64_t aim_ns)
{
	thread->ticking.aim_ns = aim_ns;
	thread->ticking.was_newborn = true;
	if (thread->process->sampler->options->method != METHOD_PAUSE_ALL &&
	    way_for_running_thread(thread) == BY_TICK && request_tick(thread))
		roster_add(thread);
}

/* Returns whether there was a tick. Its stack is NULL if it proved useless. */
static bool take_tick(WatchedThread *thread, bool insist, RawStack **stack, int64_t *time_ns)
{
	g_auto(Walk) walk = { thread };
	Tick tick = ticker_take(thread->ticking.ticker, insist, &walk.snapshot, time_ns);
	*stack = NULL;
	if (tick == TICK_NONE)
		return false;
	charge(thread, 1);
	const Program *program = &thread->process->program;
	if (tick == TICK_STACK && program->space)
		walk.snapshot.in_syscall = registers_are_in_syscall(
			&walk.snapshot.registers, address_space_read, program->space);
	if (walk.snapshot.in_syscall)
		habits_note_call(thread);
	if (tick == TICK_IN_KERNEL) {
		*stack = empty_stack(thread, END_KERNEL);
	} else if (program->space && *time_ns > program->code_replaced_ns) {
		walk_adopt(&walk);
		*stack = with_subject(&walk, NULL, walk_finish(&walk));
	}
	if (!*stack || ((*stack)->end != END_UNREADABLE_STACK && (*stack)->end != END_KERNEL))
		return true;
	/* It is taken again if a pause or a larger ticker may be used, and would see more. */
	habits_note_poor_tick(thread);
	if (way_for_running_thread(thread) != BY_TICK ||
	    (thread->ticking.is_small && tick == TICK_STACK))
		g_clear_pointer(stack, raw_stack_release);
	return true;
}

/* A tick would charge that wait to whatever runs next, and a pause would not. Returns whether the
 * choice has therefore changed. */
static bool yields_to_pause_for_queueing(WatchedThread *thread)
{
	Schedstat now;
	if (!thread_read_schedstat(thread, &now) ||
	    !same_schedstat(&now, &thread->catching.when_seen))
		return false;
	thread->ticking.was_queued = true;
	thread->ticking.when_queued = now;
	return way_for_running_thread(thread) != BY_TICK;
}

/* On crowded CPUs, an event that is set again just after its last tick now and then stays silent.
 */
static bool tick_is_lost(const WatchedThread *thread)
{
	const Ticking *ticking = &thread->ticking;
	return thread->life.schedstat.run_ns >
	       ticking->started_run_ns + (uint64_t)(ticking->period_ns + LOST_TICK_NS);
}

static void collect_single_tick(WatchedThread *thread, int64_t current_ns)
{
	Ticking *ticking = &thread->ticking;
	g_autoptr(RawStack) stack = NULL;
	int64_t time_ns, waited_ns = current_ns - ticking->started_ns;
	if (take_tick(thread, waited_ns > 2 * ticking->period_ns, &stack, &time_ns)) {
		ticking->is_due = false;
		/* A newborn's is aimed just ahead of its shot. */
		guint rows = pending_running_before(thread,
						    thread_is_young(thread) ? INT64_MAX : time_ns);
		if (stack)
			pending_fill_running(thread, rows, stack, NULL, time_ns);
	} else if (!thread->pending.running->len || yields_to_pause_for_queueing(thread)) {
		ticker_halt(ticking->ticker);
		ticking->is_due = false;
	} else if (tick_is_lost(thread)) {
		stop_ticking(thread);
	}
	ticking->poll_ns = current_ns + MIN(waited_ns / 2, LONGEST_POLL_NS);
}

static void take_steady_ticks(WatchedThread *thread, bool insist)
{
	Ticking *ticking = &thread->ticking;
	RawStack *stack;
	for (int64_t time_ns; take_tick(thread, insist, &stack, &time_ns);) {
		if (!stack)
			continue;
		g_clear_pointer(&ticking->latest, raw_stack_release);
		ticking->latest = g_rc_box_acquire(stack);
		g_queue_push_tail(&ticking->spare, stack);
	}
	while (thread->pending.running->len && ticking->spare.length) {
		g_autoptr(RawStack) next = g_queue_pop_head(&ticking->spare);
		pending_fill_running(thread, 1, next, NULL, now_ns());
	}
	while (ticking->spare.length > MOST_DRIFT)
		raw_stack_release(g_queue_pop_head(&ticking->spare));
}

static void collect_steady_ticks(WatchedThread *thread, int64_t current_ns)
{
	Ticking *ticking = &thread->ticking;
	const Sampler *sampler = thread->process->sampler;
	take_steady_ticks(thread, false);
	bool is_over = !habits_ran_at_last_look(&thread->habits) || thread->life.is_gone ||
		       sampler->is_finishing;
	bool is_replaced = way_for_running_thread(thread) != BY_TICK ||
			   habits_queues(&thread->habits) ||
			   thread->habits.turns > MOST_TURNS_FOR_IDLE_TICKER;
	bool is_stale =
		ticking->rate_hz != sampler->rate_hz ||
		current_ns - ticking->started_ns > PERIODS_BEFORE_CHANGE * ticking->period_ns;
	if (is_over || is_stale || thread->pending.running->len > MOST_DRIFT)
		take_steady_ticks(thread, true);

	guint unfilled = thread->pending.running->len;
	if (ticking->latest && (is_over || unfilled > MOST_DRIFT))
		pending_fill_running(thread, is_over ? unfilled : unfilled - MOST_DRIFT,
				     ticking->latest, NULL, current_ns);
	if (is_over || is_replaced) {
		ticker_halt(ticking->ticker);
		forget_ticks(ticking);
	} else if (is_stale) {
		tick_steadily(thread);
		ticking->started_ns = current_ns;
	}
	ticking->poll_ns = current_ns + ticking->period_ns;
}

int64_t collect_ticks(WatchedThread *thread)
{
	Ticking *ticking = &thread->ticking;
	int64_t current_ns = now_ns();
	if (thread_awaits_shot(thread))
		return INT64_MAX;
	if (ticking->is_steady)
		collect_steady_ticks(thread, current_ns);
	else if (ticking->is_due &&
		 (current_ns >= ticking->poll_ns || ticker_has_ticked(ticking->ticker) ||
		  thread->life.is_gone || thread->life.is_zombie))
		collect_single_tick(thread, current_ns);
	if (!ticking->is_due && (current_ns - ticking->started_ns > UNUSED_TICKER_NS ||
				 thread->habits.turns > MOST_TURNS_FOR_IDLE_TICKER))
		stop_ticking(thread);
	return ticking->is_due ? ticking->poll_ns : INT64_MAX;
}
