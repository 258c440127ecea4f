/* The sampling loop. */
#include <poll.h>

#include "record/recorder_state.h"

enum { FEWEST_SHOTS_TO_THIN = 64, FEWEST_SHOTS_TO_JUDGE_LOAD = 8 };
#define JUDGING_INTERVAL_NS (5 * NS_PER_MS)
#define UNWATCHED_GAP_NS (50 * NS_PER_MS)
#define LOAD_INTERVAL_NS (500 * NS_PER_MS)
#define LEAST_IDLE_SHARE 0.1
/* Below this rate, only a machine that is busy with other things keeps us from resting. */
#define RESTLESS_FLOOR_HZ 200
#define MOST_LATE_SHARE 0.33
#define LATE_NS (8 * NS_PER_MS)
/* For threads to stop when a step is over, and for the last pending rows when the run is. */
#define PAUSE_GRACE_NS (500 * NS_PER_MS)
#define PENDING_GRACE_NS (100 * NS_PER_MS)

static void halve(Recorder *recorder)
{
	Sampler *sampler = recorder->sampler;
	schedule_halve(&recorder->schedule);
	recording_halve(sampler->recording, g_rand_boolean(sampler->jitter));
	costs_renew_budget(&sampler->costs);
	sampler->rate_hz = recorder->schedule.rate_hz;
	recorder->load = (Load){ now_ns(), .was_strained = recorder->load.was_strained };
}

/* Shots that are late by several gaps bunch up, and do so after whatever was dear to sample. */
static bool is_overloaded(Recorder *recorder)
{
	Load *load = &recorder->load;
	int64_t elapsed_ns = now_ns() - load->since_ns;
	if (elapsed_ns < LOAD_INTERVAL_NS || load->shots < FEWEST_SHOTS_TO_JUDGE_LOAD)
		return false;
	bool is_restless = (double)load->idle_ns < LEAST_IDLE_SHARE * (double)elapsed_ns &&
			   recorder->schedule.rate_hz > RESTLESS_FLOOR_HZ;
	bool is_strained = is_restless || load->late_shots > MOST_LATE_SHARE * load->shots;
	/* A lower rate cannot be taken back, so a passing strain is borne. */
	bool overloaded = is_strained && load->was_strained;
	*load = (Load){ now_ns(), .was_strained = is_strained };
	return overloaded;
}

static void adjust_rate(Recorder *recorder)
{
	const Schedule *schedule = &recorder->schedule;
	const Recording *recording = recorder->sampler->recording;
	uint32_t most_shots = CLAMP(2 * schedule->wanted_shots, FEWEST_SHOTS_TO_THIN, MAX_SHOTS);
	bool too_many_rows = recording->rows->len >= MAX_ROWS;
	if (recorder->sampler->costs.over_budget && !recorder->options->rate_hz) {
		recorder->slowed_for_pauses = true;
		halve(recorder);
	} else if (is_overloaded(recorder)) {
		recorder->slowed_for_load = true;
		halve(recorder);
	} else if (schedule->thins && (recording->counted_shots >= most_shots || too_many_rows)) {
		recorder->hit_limit |= schedule->wanted_shots == MAX_SHOTS || too_many_rows;
		halve(recorder);
	} else if (too_many_rows) {
		recorder->hit_limit = true;
		recorder->must_stop = true;
	}
}

static void judge_rows(Recorder *recorder)
{
	Recording *recording = recorder->sampler->recording;
	int64_t drained_ns = recorder->judged_ns = now_ns(), oldest_pending_ns = drained_ns;
	window_watch_drain(recorder->windows);
	g_autoptr(GPtrArray) rows = recording->undecided;
	recording->undecided = g_ptr_array_new_with_free_func((GDestroyNotify)row_release);
	recording->passes++;
	for_each (Row, row, rows) {
		ThreadRecord *thread = row->thread;
		MomentVerdict verdict = MOMENT_UNDECIDED;
		if (!row->count)
			continue;
		/* Once one of a thread's rows is in an open window, so are the later ones. */
		if (row->stack && thread->undecided_in_pass != recording->passes) {
			verdict = window_watch_judge(recorder->windows, thread->process->pid,
						     thread->tid, row->captured_ns, &row->window);
			if (verdict == MOMENT_UNDECIDED)
				thread->undecided_in_pass = recording->passes;
		}
		if (verdict == MOMENT_INSIDE)
			schedule_note_window(&recorder->schedule, drained_ns);
		if (verdict != MOMENT_UNDECIDED) {
			recording_decide(recording, row, verdict == MOMENT_INSIDE);
			continue;
		}
		if (!row->stack)
			oldest_pending_ns = MIN(oldest_pending_ns, row->captured_ns);
		g_ptr_array_add(recording->undecided, g_rc_box_acquire(row));
	}
	window_watch_forget_before(recorder->windows, oldest_pending_ns);
	if (recording->rows->len > 2 * recorder->rows_after_compaction + 1024) {
		recording_compact(recording);
		recorder->rows_after_compaction = recording->rows->len;
	}
}

static void follow_windows(Recorder *recorder)
{
	for_each (WatchedProcess, process, recorder->sampler->processes)
		if (!recorder->failure &&
		    !window_watch_follow(recorder->windows, process->record->pid,
					 &recorder->failure))
			recorder->must_stop = true;
	window_watch_drain(recorder->windows);
}

static void keep_edges_within_budget(Recorder *recorder)
{
	Sampler *sampler = recorder->sampler;
	for (int halvings = watching_advance(&recorder->watching, recorder->windows, sampler);
	     halvings > 0; halvings--)
		recording_halve(sampler->recording, g_rand_boolean(sampler->jitter));
}

static void shoot(Recorder *recorder)
{
	/* It could lie in no window, so it is needed only to notice processes that come and go. */
	if (recorder->watching.phase == WATCH_OFF &&
	    now_ns() - recorder->sampler->shot_ns < UNWATCHED_GAP_NS) {
		schedule_advance(&recorder->schedule, now_ns());
		return;
	}
	double lateness_ns = (double)(now_ns() - recorder->schedule.next_ns);
	recorder->load.shots++;
	recorder->load.late_shots += lateness_ns > MAX(LATE_NS, 2e9 / recorder->schedule.rate_hz);
	sampler_shoot(recorder->sampler);
	if (recorder->windows)
		follow_windows(recorder);
	schedule_advance(&recorder->schedule, now_ns());
	adjust_rate(recorder);
}

/* Returns at once when a launched program exits. */
static void rest_until(Recorder *recorder, int64_t deadline_ns)
{
	Sampler *sampler = recorder->sampler;
	/* A first look from the target's own CPU would wake it early, with the same interrupt. */
	if (!sampler_is_tracing(sampler))
		placement_avoid(&sampler->placement);
	int64_t began_ns = now_ns(), wait_ns = deadline_ns - began_ns;
	if (wait_ns <= 0)
		return;
	struct pollfd exit_watch = { recorder->exit_watch, POLLIN };
	struct timespec timeout = { wait_ns / NS_PER_S, wait_ns % NS_PER_S };
	if (ppoll(&exit_watch, 1, &timeout, NULL) > 0) {
		close_descriptor(&recorder->exit_watch);
		recorder->must_stop = true;
	}
	recorder->load.idle_ns += now_ns() - began_ns;
}

static bool is_over(const Recorder *recorder)
{
	const Schedule *schedule = &recorder->schedule;
	const Sampler *sampler = recorder->sampler;
	bool has_enough =
		!schedule->thins && sampler->recording->counted_shots >= schedule->wanted_shots;
	bool is_out_of_time = schedule->next_ns > schedule->end_ns && now_ns() >= schedule->end_ns;
	return recorder->must_stop || has_enough || is_out_of_time || !sampler->processes->len;
}

/* Returns false if it must go on in another thread. */
static bool fill_last_rows(Recorder *recorder)
{
	Sampler *sampler = recorder->sampler;
	recorder->end_ns = recorder->end_ns ?: now_ns();
	sampler->is_finishing = true;
	int64_t deadline_ns = recorder->end_ns + PENDING_GRACE_NS;
	while (sampler_has_pending(sampler)) {
		bool in_time = sampler->may_pause = now_ns() < deadline_ns;
		int64_t due_ns = sampler_fill_pending(sampler, INT64_MAX);
		bool is_seizing = sampler_is_tracing(sampler);
		if (sampler_is_only_mending(sampler))
			return false;
		if (due_ns == INT64_MAX || (!in_time && !is_seizing) ||
		    now_ns() > deadline_ns + PAUSE_GRACE_NS)
			break;
		sleep_until(MIN(due_ns, deadline_ns + PAUSE_GRACE_NS));
	}
	return true;
}

/* Returns false if it must go on in another thread, since this one is needed for a mend. */
static bool sample_for_a_step(Recorder *recorder)
{
	Sampler *sampler = recorder->sampler;
	const Schedule *schedule = &recorder->schedule;
	while (!recorder->end_ns && !is_over(recorder)) {
		if (sampler_is_only_mending(sampler))
			return false;
		int64_t current_ns = now_ns();
		bool in_step = current_ns < recorder->step_end_ns;
		bool is_seizing = sampler_is_tracing(sampler);
		if ((!in_step && !is_seizing) ||
		    current_ns > recorder->step_end_ns + PAUSE_GRACE_NS)
			return true;
		sampler->may_pause = in_step;
		if (recorder->is_delayed && current_ns >= recorder->start_ns) {
			recorder->is_delayed = false;
			sampler_reset(sampler);
			watching_reset_account(&recorder->watching);
		}
		if (current_ns >= schedule->next_ns && schedule->next_ns <= schedule->end_ns)
			shoot(recorder);
		if (recorder->windows && current_ns - recorder->judged_ns >= JUDGING_INTERVAL_NS)
			judge_rows(recorder);
		if (recorder->windows)
			keep_edges_within_budget(recorder);

		int64_t due_ns = sampler_fill_pending(sampler, schedule->next_ns);
		due_ns = MIN(due_ns, MIN(schedule->next_ns, schedule->end_ns));
		if (recorder->is_delayed)
			due_ns = MIN(due_ns, recorder->start_ns);
		if (recorder->windows)
			due_ns = MIN(due_ns, recorder->judged_ns + JUDGING_INTERVAL_NS);
		due_ns = MIN(due_ns, watching_due_ns(&recorder->watching));
		if (in_step || !sampler_is_tracing(sampler))
			due_ns = MIN(due_ns, recorder->step_end_ns);
		if (due_ns > now_ns() && !is_over(recorder) && !sampler_is_only_mending(sampler))
			rest_until(recorder, due_ns);
	}
	return fill_last_rows(recorder);
}

static GPtrArray *run_step(void *context)
{
	Recorder *recorder = context;
	recorder->step_is_done = sample_for_a_step(recorder);
	return take_open_mends(recorder->sampler);
}

void run_step_in_thread(Recorder *recorder)
{
	Sampler *sampler = recorder->sampler;
	for (recorder->step_is_done = false; !recorder->step_is_done;) {
		if (tracing_run(&sampler->tracing, &sampler->placement, run_step, recorder,
				recorder->step_end_ns))
			continue;
		fail_with_errno(&recorder->failure, "cannot start the sampling thread");
		recorder->end_ns = now_ns();
		return;
	}
}

bool recorder_is_mending(Recorder *recorder)
{
	return tracing_lingers(&recorder->sampler->tracing);
}

void finish_run(Recorder *recorder)
{
	sampler_abandon_pending(recorder->sampler);
	if (recorder->windows) {
		window_watch_finish(recorder->windows);
		judge_rows(recorder);
	}
}
