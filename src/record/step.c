/* The sampling loop. */
#include <poll.h>

#include "record/recorder_state.h"

enum { MOST_RETRIES = 5 };
#define JUDGING_INTERVAL_NS (5 * NS_PER_MS)
#define UNWATCHED_GAP_NS (50 * NS_PER_MS)
/* For threads to stop when a step is over, and for the last pending rows when the run is. */
#define PAUSE_GRACE_NS (500 * NS_PER_MS)
#define PENDING_GRACE_NS (100 * NS_PER_MS)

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
	Schedule *schedule = &recorder->schedule;
	bool is_late = schedule_is_behind(schedule, now_ns());
	schedule_note_delay(schedule, recorder->sampler->left_crowd_ns);
	Arrears arrears = schedule_catch_up(schedule, recorder->sampler->shot_ns, now_ns());
	sampler_shoot(recorder->sampler, schedule->next_ns);
	if (recorder->sampler->births.shot_waited_for_a_death)
		schedule_note_lost_moment(schedule);
	schedule->leaves_time_to_work = births_are_frequent(recorder->sampler);
	schedule->busy_ns = recorder->sampler->busy_ns;
	recording_weigh_shots(recorder->sampler->recording, schedule->weight + arrears.nearer_this,
			      arrears.nearer_last);
	if (recorder->windows)
		follow_windows(recorder);
	schedule_advance(schedule, now_ns());
	adjust_pace(recorder, is_late);
}

/* Returns at once when a launched program exits. */
static void rest_until(Recorder *recorder, int64_t deadline_ns)
{
	Sampler *sampler = recorder->sampler;
	/* A first look from the target's own CPU would wake it early, with the same interrupt. */
	if (!sampler_is_tracing(sampler)) {
		placement_avoid(&sampler->placement);
		search_for_parties(sampler, deadline_ns);
	}
	int64_t began_ns = now_ns(), wait_ns = deadline_ns - began_ns;
	if (wait_ns <= 0)
		return;
	struct pollfd exit_watch = { recorder->exit_watch, POLLIN };
	struct timespec timeout = { wait_ns / NS_PER_S, wait_ns % NS_PER_S };
	if (ppoll(&exit_watch, 1, &timeout, NULL) > 0) {
		close_descriptor(&recorder->exit_watch);
		recorder->must_stop = true;
	}
	recorder->pace.load.idle_ns += now_ns() - began_ns;
}

static bool is_over(const Recorder *recorder)
{
	const Schedule *schedule = &recorder->schedule;
	const Sampler *sampler = recorder->sampler;
	bool has_enough =
		!schedule->thins && sampler->recording->counted_shots >= schedule->wanted_shots;
	bool is_out_of_time = schedule->next_ns > schedule->end_ns && now_ns() >= schedule->end_ns;
	return recorder->must_stop || has_enough || is_out_of_time ||
	       (!sampler->processes->len && !expects_selected(sampler));
}

/* A single shot is taken to see what every thread is doing, and is cheap to take again. */
static bool retries_single_shot(Recorder *recorder)
{
	Sampler *sampler = recorder->sampler;
	if (recorder->options->shots != 1 || recorder->options->duration_ns ||
	    recorder->schedule.thins || recorder->windows || recorder->must_stop ||
	    !sampler->processes->len || sampler_is_tracing(sampler) ||
	    recorder->retries == MOST_RETRIES)
		return false;
	sampler_abandon_pending(sampler);
	values_warm_up(sampler);
	bool has_miss = values_take_news(&sampler->values);
	for_each (const Row, row, sampler->recording->rows)
		has_miss |= row->stack && row->stack->end == END_MISSED;
	if (!has_miss)
		return false;
	recording_clear(sampler->recording);
	recorder->retries++;
	recorder->end_ns = 0;
	recorder->schedule.next_ns = now_ns();
	sampler->is_finishing = false;
	return true;
}

/* Returns false if it must go on in another thread. */
static bool fill_last_rows(Recorder *recorder)
{
	Sampler *sampler = recorder->sampler;
	if (!recorder->end_ns) {
		recorder->end_ns = now_ns();
		accounts_update(sampler);
	}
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
	if (!sampler_is_tracing(sampler))
		search_for_parties(sampler, INT64_MAX);
	return !retries_single_shot(recorder);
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
		values_warm_up(sampler);
		if (recorder->is_delayed && current_ns >= recorder->start_ns) {
			recorder->is_delayed = false;
			sampler_reset(sampler);
			watching_reset_account(&recorder->watching);
		}
		if (current_ns >= schedule->next_ns && schedule->next_ns <= schedule->end_ns)
			shoot(recorder);
		else if (current_ns >= births_scout_due_ns(sampler, schedule->next_ns))
			births_scout(sampler, schedule->next_ns);
		if (recorder->windows && current_ns - recorder->judged_ns >= JUDGING_INTERVAL_NS)
			judge_rows(recorder);
		if (recorder->windows)
			keep_edges_within_budget(recorder);

		int64_t due_ns = sampler_fill_pending(sampler, schedule->next_ns);
		due_ns = MIN(due_ns, MIN(schedule->next_ns, schedule->end_ns));
		due_ns = MIN(due_ns, births_scout_due_ns(sampler, schedule->next_ns));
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
	if (!recorder->end_ns)
		accounts_update(recorder->sampler);
	/* Each step has a new thread. */
	recorder->pace.load.cpu_ns += cpu_time_ns();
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
