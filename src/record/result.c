/* Turns a recording into a profile. */
#include <inttypes.h>
#include <math.h>

#include "analysis/idle.h"
#include "record/recorder_state.h"
#include "symbolize/symbolize.h"

/* Shares of running time that differ by this, on top of chance, are worth a warning. */
#define RUNNING_SHARE_SLACK 0.1
#define CHANCE_SIGMAS 4
#define NOTABLE_SKIPPED_SHARE 0.05

typedef struct {
	const ThreadRecord *record;
	ProfileThread *thread;
	uint64_t samples, running_samples;
} NamedThread;

typedef struct {
	Profile *profile;
	Symbolizer *symbolizer;
	GHashTable *threads; /* ThreadRecord to NamedThread */
	GHashTable *stacks; /* RawStack to Stack */
} Naming;

static NamedThread *name_thread(Naming *naming, const ThreadRecord *record)
{
	NamedThread *named = g_hash_table_lookup(naming->threads, record);
	if (named)
		return named;
	ProfileProcess *process = profile_add_process(naming->profile, 0, record->process->pid);
	process->ppid = record->process->ppid;
	if (!*process->command) {
		char *by_name[] = { (char *)record->name, NULL };
		profile_set_command(&process->command,
				    record->process->command ? record->process->command : by_name);
	}
	named = g_new(NamedThread, 1);
	*named = (NamedThread){ record, profile_add_thread(naming->profile, process, record->tid) };
	named->thread->name = profile_intern(naming->profile, record->name);
	if (record->first_seen_ns) {
		named->thread->cpu_seconds = (double)record->run_ns / 1e9;
		named->thread->runnable_seconds = (double)record->runnable_ns / 1e9;
	}
	g_hash_table_insert(naming->threads, (void *)record, named);
	return named;
}

static const Stack *name_stack(Naming *naming, const RawStack *raw)
{
	const Stack *stack = g_hash_table_lookup(naming->stacks, raw);
	if (!stack) {
		stack = symbolize_stack(naming->symbolizer, raw->locations, raw->count, raw->end);
		g_hash_table_insert(naming->stacks, (void *)raw, (void *)stack);
	}
	return stack;
}

static char *name_wait(Naming *naming, const WaitRecord *record)
{
	uint64_t futex = record->wait.futex;
	const LoadedImage *home = &record->futex_home;
	if (!futex)
		return g_strdup(record->wait.target);
	char *variable = home->image ? symbolize_variable(naming->symbolizer, home->image,
							  futex - home->bias)
				     : NULL;
	return variable ? variable : g_strdup_printf("0x%" PRIx64, futex);
}

static void add_samples(Naming *naming, const Recorder *recorder)
{
	const Recording *recording = recorder->sampler->recording;
	g_autofree uint32_t *picked_before =
		recording_pick_shots(recording, recorder->schedule.wanted_shots);
	naming->profile->summary.shots = picked_before[recording->shots->len];
	for_each (const Row, row, recording->rows) {
		if (!row->count || !row->stack || row->undecided)
			continue;
		uint32_t first = row->shot, shot = picked_before[first];
		uint32_t count = picked_before[first + row->count] - shot;
		if (!count)
			continue;
		while (picked_before[first + 1] == shot)
			first++;
		int64_t time_ns = recorder->windows
					  ? row->captured_ns
					  : g_array_index(recording->shots, Shot, first).time_ns;
		NamedThread *named = name_thread(naming, row->thread);
		named->samples += count;
		named->running_samples += row->state == STATE_RUNNING;
		g_autofree char *waiting_on = row->wait ? name_wait(naming, row->wait) : NULL;
		profile_add_sample(
			naming->profile,
			&(Sample){
				.shot = shot,
				.count = count,
				.time = (double)MAX(time_ns - recorder->start_ns, 0) / 1e9,
				.thread = named->thread,
				.stack = name_stack(naming, row->stack),
				.state = row->state,
				.wait = row->wait ? row->wait->wait.kind : WAIT_NONE,
				.syscall = row->syscall,
				.waiting_on = waiting_on,
				.holder_tid = row->holder_tid,
				.window = row->window,
			});
	}
}

/* The kernel's own account of a thread's time is a check on the first looks. */
static void check_running_share(const NamedThread *named, Profile *profile)
{
	const ThreadRecord *record = named->record;
	double span_ns = (double)(record->last_seen_ns - record->first_seen_ns);
	if (!record->first_seen_ns || span_ns < 250 * NS_PER_MS)
		return;
	double sampled = (double)named->running_samples / (double)named->samples;
	double least = (double)record->run_ns / span_ns,
	       most = least + (double)record->runnable_ns / span_ns;
	double margin = RUNNING_SHARE_SLACK + CHANCE_SIGMAS * 0.5 / sqrt((double)named->samples);
	if (sampled < least - margin || sampled > most + margin)
		profile_warn(
			profile, "running_share",
			"thread %d (%s) was running in %.0f%% of its samples, but the kernel counts "
			"%.0f%% of its time; trust its split between running and waiting less",
			record->tid, record->name, 100 * sampled,
			100 * (sampled < least ? least : most));
}

static void add_summary(Recorder *recorder, Profile *profile)
{
	static const char *const methods[] = { "pause", "no-pause", "pause-all" };
	const Sampler *sampler = recorder->sampler;
	const PauseLog *pauses = &sampler->pauses;
	Launch *launch = recorder->launch;
	Summary *summary = &profile->summary;
	g_autoptr(GDateTime) started =
		g_date_time_new_from_unix_utc(recorder->started_unix_us / G_USEC_PER_SEC);
	g_autofree char *started_text = g_date_time_format_iso8601(started);

	profile_set_command(&summary->command, launch ? recorder->options->launch.argv
						      : recorder->first_process->command);
	summary->pid = recorder->first_process->pid;
	summary->host = profile_intern(profile, g_get_host_name());
	summary->started = profile_intern(profile, started_text);
	summary->method = profile_intern(profile, methods[recorder->options->method]);
	summary->launched = launch;
	summary->seed = recorder->seed;
	summary->wall_seconds = recorder_progress(recorder).seconds;
	if (sampler->can_look_gently) {
		summary->cpu_seconds = (double)sampler->run_ns / 1e9;
		summary->runnable_seconds = (double)sampler->runnable_ns / 1e9;
	}
	if (launch && launch_has_exited(launch)) {
		summary->exit_code = launch->exit_code;
		if (recorder->options->delay_ns || recorder->was_reset ||
		    recorder->schedule.end_ns <= recorder->end_ns)
			profile_warn(profile, "partial_run",
				     "the samples cover only a part of the program's run");
		else if (sampler->follows_children) /* with those too short-lived for us to see */
			summary->cpu_seconds = MAX(summary->cpu_seconds, launch->cpu_seconds);
	}

	summary->pauses = pauses->count;
	summary->shortened_transfers = sampler->shortened_transfers;
	if (pauses->count) {
		summary->pause_median_us = pause_log_median_ns(pauses) / 1e3;
		summary->pause_max_us = (double)pauses->longest_ns / 1e3;
		double paused_seconds = (double)pauses->most_for_a_thread_ns / 1e9;
		summary->paused_fraction =
			paused_seconds / MAX(summary->wall_seconds, paused_seconds);
	}
}

static void add_warnings(const Recorder *recorder, Profile *profile)
{
	const RecordOptions *options = recorder->options;
	const GArray *noted = recorder->sampler->pool->warnings;
	for (guint i = 0; i < noted->len; i++) {
		const Warning *warning = &g_array_index(noted, Warning, i);
		profile_warn(profile, warning->code, "%s", warning->message);
	}

	double rate_hz = recorder->schedule.rate_hz,
	       skipped_seconds = (double)recorder->schedule.skipped_ns / 1e9;
	if (recorder->slowed_for_pauses)
		profile_warn(profile, "slowed_down",
			     "slowed to %.3g shots a second, so that no thread is "
			     "paused for more than 5%% of the time; -r overrides this",
			     rate_hz);
	/* Nobody asked for the first rate of a launched run. */
	if (recorder->slowed_for_load && (options->rate_hz || !options->launch.argv))
		profile_warn(profile, "fell_behind",
			     "could not keep up %g shots a second, and went down to "
			     "%g; earlier shots were thinned to match, so the shares are unbiased",
			     round(recorder->first_rate_hz), round(rate_hz * 10) / 10);
	if (skipped_seconds > NOTABLE_SKIPPED_SHARE * profile->summary.wall_seconds)
		profile_warn(profile, "fell_behind",
			     "stackshot was suspended or held up for %.1f s, of "
			     "which the report says nothing",
			     skipped_seconds);
	if (recorder->hit_limit)
		profile_warn(profile, "limit_reached",
			     "the run reached the limit of %d shots or %d sample "
			     "rows, and was %s",
			     MAX_SHOTS, MAX_ROWS,
			     recorder->schedule.thins ? "thinned evenly" : "ended early");
	if (!recorder->launch && !recorder->sampler->processes->len)
		profile_warn(profile, "target_exited", "the target exited after %.1f s of sampling",
			     profile->summary.wall_seconds);
	if (recorder->end_ns && !profile->summary.shots && !recorder->windows)
		profile_warn(profile, "too_short",
			     "the run was too short to sample; give the program more "
			     "work, or run it in a loop");
}

Profile *recorder_profile(Recorder *recorder, GError **error)
{
	if (recorder->failure) {
		g_propagate_error(error, g_error_copy(recorder->failure));
		return NULL;
	}
	g_autoptr(Profile) profile = profile_new();
	if (recorder->windows &&
	    !window_watch_describe(recorder->windows, recorder->start_ns, profile, error))
		return NULL;
	g_autoptr(Symbolizer) symbolizer = symbolizer_new(profile, &recorder->options->debug);
	g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
	add_samples(&(Naming){ profile, symbolizer, threads, stacks }, recorder);
	add_summary(recorder, profile);
	add_warnings(recorder, profile);

	guint warnings = profile->warnings->len;
	bool is_comparable = !recorder->windows && !recorder->schedule.skipped_ns;
	GHashTableIter each;
	g_hash_table_iter_init(&each, threads);
	for (void *named; is_comparable && profile->warnings->len == warnings &&
			  g_hash_table_iter_next(&each, NULL, &named);)
		check_running_share(named, profile);
	if (recorder->sampler->runtimes)
		runtimes_describe(recorder->sampler->runtimes, profile);
	mark_idle_samples(profile);
	symbolizer_add_hints(symbolizer);
	return g_steal_pointer(&profile);
}
