/* A thread gets a single tick for each shot that finds it running, after a little more CPU time.
 * Asking for it interrupts the thread, though, and costs more than the tick. So a thread that
 * always runs ticks steadily, about as often as we shoot, and each shot takes the next tick in
 * line. */
#include "record/sampler.h"

#include "capture/perf_ring.h"
#include "capture/trap_cost.h"
#include "record/choice.h"
#include "record/warnings.h"

enum { SOONEST_TICK_US = 100, LATEST_TICK_US = 300 };
/* How far ticks and shots may drift apart before a tick is dropped or used twice. */
enum { MOST_DRIFT = 4 };
/* The timer of a steady tick is set anew whenever the thread gets a CPU. */
enum { MOST_TURNS_FOR_STEADY_TICKS = 8 };
/* Even an idle event adds most of a microsecond to each, which is soon dearer than opening anew. */
enum { MOST_TURNS_FOR_IDLE_TICKER = 32 };
/* A steady period changes now and then, so that it cannot keep step with periodic work. */
enum { PERIODS_BEFORE_CHANGE = 96 };
#define LONGEST_POLL_NS (10 * NS_PER_MS)
#define UNUSED_TICKER_NS NS_PER_S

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
	Ticker *ticker = ticker_open(tid);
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
	if (ticking->program != thread->process->program.number)
		stop_ticking(thread);
	ticking->program = thread->process->program.number;
	if (ticking->ticker || (ticking->ticker = ticker_open(thread->task.tid)))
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
	if ((ticking->ticker = ticker_open(thread->task.tid)))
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
	return habits_always_runs(&thread->habits) && !sampler->tickers.is_short &&
	       thread->habits.turns <= MOST_TURNS_FOR_STEADY_TICKS && !sampler->is_finishing &&
	       !has_windows(sampler->options) && !thread->process->program.runs_scripts;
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
	ticking->period_ns =
		(int64_t)(1e9 / sampler->rate_hz * g_rand_double_range(sampler->jitter, 0.9, 1.1));
	ticking->is_steady = true;
	ticker_tick_steadily(ticking->ticker, ticking->period_ns);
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
		GRand *jitter = thread->process->sampler->jitter;
		ticking->period_ns =
			NS_PER_US * g_rand_int_range(jitter, SOONEST_TICK_US, LATEST_TICK_US);
		ticker_tick_once(ticking->ticker, ticking->period_ns);
	}
	ticking->is_due = true;
	ticking->started_ns = now_ns();
	ticking->poll_ns =
		ticking->started_ns + ticking->period_ns + SOONEST_TICK_US * NS_PER_US / 2;
	return true;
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
	if (walk.snapshot.in_syscall)
		habits_note_call(thread);
	if (tick == TICK_IN_KERNEL) {
		*stack = empty_stack(thread, END_KERNEL);
	} else if (program->space && *time_ns > program->code_replaced_ns) {
		walk_adopt(&walk);
		*stack = walk_finish(&walk);
	}
	if (!*stack || ((*stack)->end != END_UNREADABLE_STACK && (*stack)->end != END_KERNEL))
		return true;
	/* It is taken again if a pause may be used, and would see more. */
	habits_note_poor_tick(thread);
	if (way_for_running_thread(thread) != BY_TICK)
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
	thread->ticking.when_queued = now;
	return way_for_running_thread(thread) != BY_TICK;
}

static void collect_single_tick(WatchedThread *thread, int64_t current_ns)
{
	Ticking *ticking = &thread->ticking;
	g_autoptr(RawStack) stack = NULL;
	int64_t time_ns, waited_ns = current_ns - ticking->started_ns;
	if (take_tick(thread, waited_ns > 2 * ticking->period_ns, &stack, &time_ns)) {
		ticking->is_due = false;
		if (stack)
			pending_fill_running(thread, thread->pending.running->len, stack, NULL,
					     time_ns);
	} else if (!thread->pending.running->len || yields_to_pause_for_queueing(thread)) {
		ticker_halt(ticking->ticker);
		ticking->is_due = false;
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
	bool is_over =
		!(thread->habits.recent_looks & 1) || thread->life.is_gone || sampler->is_finishing;
	bool is_replaced = way_for_running_thread(thread) != BY_TICK ||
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
	if (ticking->is_steady)
		collect_steady_ticks(thread, current_ns);
	else if (ticking->is_due && (current_ns >= ticking->poll_ns || thread->life.is_gone))
		collect_single_tick(thread, current_ns);
	if (!ticking->is_due && (current_ns - ticking->started_ns > UNUSED_TICKER_NS ||
				 thread->habits.turns > MOST_TURNS_FOR_IDLE_TICKER))
		stop_ticking(thread);
	return ticking->is_due ? ticking->poll_ns : INT64_MAX;
}
