/* A thread gets a single tick for each shot that finds it running, after a little more CPU time.
 * Asking for it interrupts the thread, though, and costs more than the tick. So a thread that
 * always runs ticks steadily, about as often as we shoot, and each shot takes the next tick in
 * line. */
#include "record/ticks.h"

#include "capture/perf_ring.h"
#include "record/debts.h"
#include "record/walk.h"
#include "record/watched.h"

enum { SOONEST_TICK_US = 100, LATEST_TICK_US = 300 };
/* How far ticks and shots may drift apart before a tick is dropped or used twice. */
enum { MOST_DRIFT = 4 };
/* A steady period changes now and then, so that it cannot keep step with periodic work. */
enum { PERIODS_BEFORE_CHANGE = 96 };
#define LONGEST_POLL_NS (10 * NS_PER_MS)
#define UNUSED_TICKER_NS NS_PER_S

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
	Ticker **ticker = &thread->ticking.ticker;
	if (*ticker || sampler->perf_is_forbidden || (*ticker = ticker_open(thread->task.tid)))
		return *ticker;
	/* Each takes locked memory, of which there is little. */
	bool others_have_one = false;
	for_each (WatchedThread, other, sampler->active) {
		others_have_one |= other->ticking.ticker != NULL;
		if (!other->ticking.is_due || other->ticking.is_steady)
			stop_ticking(other);
	}
	if ((*ticker = ticker_open(thread->task.tid)))
		return true;
	sampler->is_short_of_tickers |= others_have_one && errno != ESRCH && errno != EACCES;
	g_autoptr(GError) error = NULL;
	sampler->perf_is_forbidden = !others_have_one && !check_ticks(0, &error);
	return false;
}

static bool deserves_steady_ticks(WatchedThread *thread)
{
	const Sampler *sampler = thread->process->sampler;
	/* Script frames and windows need a stack of the moment. */
	return thread->ticking.recent_looks == UINT8_MAX && !sampler->is_short_of_tickers &&
	       !has_windows(sampler->options) && !walk_prepare(thread);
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
	if (!open_ticker(thread))
		return false;
	if (deserves_steady_ticks(thread)) {
		tick_steadily(thread);
	} else {
		walk_prepare(thread);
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
	if (tick == TICK_IN_KERNEL) {
		*stack = empty_stack(thread, END_KERNEL);
	} else if (tick == TICK_STACK && thread->process->space &&
		   *time_ns > thread->process->code_replaced_ns) {
		walk_adopt(&walk);
		*stack = walk_finish(&walk);
	}
	return tick != TICK_NONE;
}

static void collect_single_tick(WatchedThread *thread, int64_t current_ns)
{
	Ticking *ticking = &thread->ticking;
	g_autoptr(RawStack) stack = NULL;
	int64_t time_ns, waited_ns = current_ns - ticking->started_ns;
	if (take_tick(thread, waited_ns > 2 * ticking->period_ns, &stack, &time_ns)) {
		ticking->is_due = false;
		if (stack)
			pay_running(thread, thread->owed->len, stack, NULL, time_ns);
	} else if (!thread->owed->len) {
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
	while (thread->owed->len && ticking->spare.length) {
		g_autoptr(RawStack) next = g_queue_pop_head(&ticking->spare);
		pay_running(thread, 1, next, NULL, now_ns());
	}
	while (ticking->spare.length > MOST_DRIFT)
		raw_stack_release(g_queue_pop_head(&ticking->spare));
}

static void collect_steady_ticks(WatchedThread *thread, int64_t current_ns)
{
	Ticking *ticking = &thread->ticking;
	const Sampler *sampler = thread->process->sampler;
	take_steady_ticks(thread, false);
	bool is_over = !(ticking->recent_looks & 1) || thread->is_gone || sampler->is_finishing;
	bool is_stale =
		ticking->rate_hz != sampler->rate_hz ||
		current_ns - ticking->started_ns > PERIODS_BEFORE_CHANGE * ticking->period_ns;
	if (is_over || is_stale || thread->owed->len > MOST_DRIFT)
		take_steady_ticks(thread, true);

	guint unpaid = thread->owed->len;
	if (ticking->latest && (is_over || unpaid > MOST_DRIFT))
		pay_running(thread, is_over ? unpaid : unpaid - MOST_DRIFT, ticking->latest, NULL,
			    current_ns);
	if (is_over) {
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
	else if (ticking->is_due && (current_ns >= ticking->poll_ns || thread->is_gone))
		collect_single_tick(thread, current_ns);
	else if (!ticking->is_due && current_ns - ticking->started_ns > UNUSED_TICKER_NS)
		stop_ticking(thread);
	return ticking->is_due ? ticking->poll_ns : INT64_MAX;
}
