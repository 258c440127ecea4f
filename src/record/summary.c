/* What a profile says of the run itself: how it was sampled, at what cost, and with what doubts. */
#include <math.h>

#include "record/recorder_state.h"

#define NOTABLE_SKIPPED_SHARE 0.05

static void add_summary(Recorder *recorder, Profile *profile)
{
	static const char *const methods[] = { "pause", "no-pause", "pause-all" };
	const Sampler *sampler = recorder->sampler;
	Launch *launch = recorder->launch;
	Summary *summary = &profile->summary;
	Progress progress = recorder_progress(recorder);

	profile_set_command(&summary->command, launch ? recorder->options->launch.argv
						      : recorder->first_process->command);
	summary->pid = progress.pid;
	summary->host = recorder->core ? NULL : profile_intern(profile, g_get_host_name());
	summary->architecture = MACHINE_NAME;
	if (progress.start_time > 0)
		profile_set_start(profile, progress.start_time);
	summary->recording = profile_intern(profile, recorder->recording_id);
	summary->part = recorder->part;
	summary->parts = recorder->recording_id != NULL;
	summary->method = profile_intern(
		profile, recorder->core ? "core" : methods[recorder->options->method]);
	summary->splits = wanted_values_list(&recorder->options->values);
	summary->has_arguments = recorder->options->values.all_arguments;
	summary->launched = launch;
	summary->seed = recorder->core ? -1 : recorder->seed;
	summary->wall_seconds = progress.seconds;
	summary->unseen_seconds =
		(double)(recorder->schedule.skipped_ns + recorder->schedule.delayed_ns) / 1e9;
	if (sampler->can_look_gently) {
		summary->cpu_seconds = accounts_cpu_seconds(sampler);
		summary->runnable_seconds = (double)sampler->roster.runnable_ns / 1e9;
	}
	if (launch && !recorder->is_copy && launch_has_exited(launch)) {
		summary->exit_code = launch->exit_code;
		if (recorder->options->delay_ns || recorder->was_reset ||
		    recorder->schedule.end_ns <= recorder->end_ns)
			warnings_add(profile->warnings, WARNING_PARTIAL_RUN, PARTIAL_RUN_MESSAGE);
		else if (recorder->part)
			warnings_add(profile->warnings, WARNING_PARTIAL_RUN, LAST_PART_MESSAGE);
		else if (sampler->follows_children) /* with those too short-lived for us to see */
			summary->cpu_seconds = MAX(summary->cpu_seconds, launch->cpu_seconds);
	}
	summary->unseen_running_seconds = unseen_running_seconds(profile);
}

static double share_of_run(const Summary *summary, int64_t time_ns)
{
	double seconds = (double)time_ns / 1e9;
	return time_ns ? seconds / MAX(summary->wall_seconds, seconds) : 0;
}

static void add_costs(const Sampler *sampler, Summary *summary)
{
	const CostLog *costs = &sampler->costs;
	summary->pauses = costs->pauses;
	summary->ticks = costs->ticks;
	summary->mended_calls = sampler->mends.done;
	summary->shortened_transfers = sampler->mends.failed;
	summary->paused_fraction = share_of_run(summary, costs->most_paused_ns);
	summary->cost_fraction = share_of_run(summary, costs->most_lost_ns);
	if (costs->pauses) {
		summary->pause_median_us = costs_median_pause_ns(costs) / 1e3;
		summary->pause_max_us = (double)costs->longest_pause_ns / 1e3;
	}
}

static void add_watched_part(const Recorder *recorder, Profile *profile)
{
	int64_t unwatched_ns =
		watching_unwatched_ns(&recorder->watching, recorder->end_ns ?: now_ns());
	if (!unwatched_ns)
		return;
	double watched = 1 - share_of_run(&profile->summary, unwatched_ns);
	profile->window_summary.watched_fraction = watched;
	warnings_add(
		profile->warnings, WARNING_WINDOWS_PART_TIME,
		"edges came so often that only a random %.1f%% of the time was watched, so that no "
		"thread loses more than 5%%; the counts are of that part. -r watches throughout",
		100 * watched);
}

static void add_warnings(const Recorder *recorder, Profile *profile)
{
	const RecordOptions *options = recorder->options;
	for_each (const Warning, warning, recorder->sampler->warnings->all)
		warnings_add_copy(profile->warnings, warning);

	double rate_hz = recorder->pace.lowest_rate_hz,
	       skipped_seconds = (double)recorder->schedule.skipped_ns / 1e9;
	if (recorder->pace.slowed_for_pauses)
		warnings_add(profile->warnings, WARNING_SLOWED_DOWN,
			     "slowed to %.3g shots a second, so that no thread "
			     "loses more than 5%% of its time; -r overrides this",
			     rate_hz);
	/* Nobody asked for the first rate of a launched run. */
	if (recorder->pace.slowed_for_load && (options->rate_hz || !options->launch.argv))
		warnings_add(profile->warnings, WARNING_FELL_BEHIND,
			     "could not keep up %g shots a second, and went down to "
			     "%g; earlier shots were thinned to match, so the shares are unbiased",
			     round(recorder->pace.first_rate_hz), round(rate_hz * 10) / 10);
	if (skipped_seconds > NOTABLE_SKIPPED_SHARE * profile->summary.wall_seconds)
		warnings_add(profile->warnings, WARNING_FELL_BEHIND,
			     "stackshot was suspended or held up for %.1f s, of "
			     "which the report says nothing; the ranges allow for that",
			     skipped_seconds);
	if (recorder->pace.hit_limit)
		warnings_add(profile->warnings, WARNING_LIMIT_REACHED,
			     "the run reached the limit of %d shots or %d sample "
			     "rows, and was %s",
			     MAX_SHOTS, MAX_ROWS,
			     recorder->schedule.thins ? "thinned evenly" : "ended early");
	if (!recorder->launch && !recorder->sampler->processes->len &&
	    !expects_selected(recorder->sampler))
		warnings_add(profile->warnings, WARNING_TARGET_EXITED,
			     "the target exited after %.1f s of sampling",
			     profile->summary.wall_seconds);
	if (recorder->end_ns && !profile->summary.shots && !recorder->windows && !options->in_parts)
		warnings_add(profile->warnings, WARNING_TOO_SHORT,
			     "the run was too short to sample; give the program more "
			     "work, or run it in a loop");
}

void summarize_run(Recorder *recorder, Profile *profile)
{
	add_summary(recorder, profile);
	add_costs(recorder->sampler, &profile->summary);
	add_watched_part(recorder, profile);
	add_warnings(recorder, profile);
}
