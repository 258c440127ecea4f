#include "analysis/merge.h"

#include <math.h>
#include <string.h>

#include "analysis/keyed.h"
#include "profile/limits.h"
#include "profile/split.h"

/* Past this ratio of sampling rates, shares of samples are no longer shares of time. */
#define UNEVEN_RATES 1.5
/* A short part has few shots, so its rate is known only roughly. */
#define CHANCE_SIGMAS 3

struct Merger {
	Profile *total;
	double lowest_rate_hz, highest_rate_hz;
	bool mixes_windows;
	uint32_t parts;

	/* Of the last run, if it is a part */
	const char *recording;
	uint32_t first_part, next_part; /* of those that have followed each other */
	KeyedRows *processes; /* of ProfileProcess *, by process_key */
	KeyedRows *pid_uses; /* of uint32_t */
};

Merger *merger_new(void)
{
	Merger *merger = g_new0(Merger, 1);
	merger->lowest_rate_hz = INFINITY;
	return merger;
}

void merger_free(Merger *merger)
{
	profile_free(merger->total);
	g_clear_pointer(&merger->processes, keyed_rows_free);
	g_clear_pointer(&merger->pid_uses, keyed_rows_free);
	g_free(merger);
}

#define COPY_OF(copies, row) ((row) ? (copies)->pdata[(row)->id] : NULL)

/* Each copy_ function returns the total's row for each of the run's, by id. */
static GPtrArray *copy_modules(Profile *total, const Profile *run)
{
	GPtrArray *copies = g_ptr_array_new();
	for_each (Module, module, run->modules) {
		Module *copy =
			profile_add_module(total, module->name, module->path, module->build_id);
		copy->is_interpreter |= module->is_interpreter;
		g_ptr_array_add(copies, copy);
	}
	return copies;
}

static GPtrArray *copy_frames(Profile *total, const Profile *run)
{
	g_autoptr(GPtrArray) modules = copy_modules(total, run);
	GPtrArray *copies = g_ptr_array_new();
	for_each (Frame, frame, run->frames) {
		Frame copy = *frame;
		copy.module = COPY_OF(modules, frame->module);
		g_ptr_array_add(copies, (void *)profile_add_frame(total, &copy));
	}
	return copies;
}

static GPtrArray *copy_stacks(Profile *total, const Profile *run, const GPtrArray *frames)
{
	GPtrArray *copies = g_ptr_array_new();
	for_each (Stack, stack, run->stacks) {
		g_autofree const Frame **copy = g_new(const Frame *, stack->depth);
		for (uint32_t i = 0; i < stack->depth; i++)
			copy[i] = frames->pdata[stack->frames[i]->id];
		g_ptr_array_add(copies,
				(void *)profile_add_stack(total, copy, stack->depth, stack->end));
	}
	return copies;
}

static bool is_next_part(const Merger *merger, const Summary *run)
{
	return merger->recording && !g_strcmp0(merger->recording, run->recording) &&
	       run->part == merger->next_part && run->runs == 1;
}

/* The total's number for the first of the run's own runs. */
static uint32_t first_run_of(const Merger *merger, const Profile *run)
{
	return merger->total->summary.runs - is_next_part(merger, &run->summary);
}

static Key process_key(const ProfileProcess *process)
{
	return KEY(process->pid, process->start_ticks, process->start_ticks ? 0 : process->reuse);
}

/* So that they are known again in the parts that follow. */
static void index_processes(Merger *merger)
{
	g_clear_pointer(&merger->processes, keyed_rows_free);
	g_clear_pointer(&merger->pid_uses, keyed_rows_free);
	merger->processes = keyed_rows_new(sizeof(ProfileProcess *));
	merger->pid_uses = keyed_rows_new(sizeof(uint32_t));
	const GPtrArray *all = merger->total->processes;
	for (guint i = all->len; i-- > 0;) {
		ProfileProcess *process = all->pdata[i];
		if (process->run + 1 < merger->total->summary.runs)
			break;
		*(ProfileProcess **)keyed_row(merger->processes, process_key(process)) = process;
		uint32_t *uses = keyed_row(merger->pid_uses, KEY(process->pid));
		*uses = MAX(*uses, process->reuse + 1);
	}
}

static ProfileProcess *find_again(Merger *merger, const ProfileProcess *process)
{
	ProfileProcess **known = keyed_row(merger->processes, process_key(process));
	uint32_t *uses = keyed_row(merger->pid_uses, KEY(process->pid));
	if (!*known)
		*known = profile_add_process(merger->total, merger->total->summary.runs - 1,
					     process->pid, (*uses)++);
	return *known;
}

static GPtrArray *copy_processes(Merger *merger, const Profile *run)
{
	Profile *total = merger->total;
	bool is_continued = is_next_part(merger, &run->summary);
	GPtrArray *copies = g_ptr_array_new();
	for_each (ProfileProcess, process, run->processes) {
		ProfileProcess *copy =
			is_continued
				? find_again(merger, process)
				: profile_add_process(total, total->summary.runs + process->run,
						      process->pid, process->reuse);
		copy->ppid = process->ppid;
		copy->start_ticks = process->start_ticks;
		if (!is_continued || total->summary.runs > 1)
			copy->host = profile_intern(total, process->host ?: run->summary.host);
		profile_set_command(&copy->command, process->command);
		g_ptr_array_add(copies, copy);
	}
	return copies;
}

static double sum_of_known(double a, double b)
{
	return a < 0 || b < 0 ? MAX(a, b) : a + b;
}

static GPtrArray *copy_threads(Profile *total, const Profile *run, const GPtrArray *processes)
{
	GPtrArray *copies = g_ptr_array_new();
	for_each (ProfileThread, thread, run->threads) {
		ProfileThread *copy =
			profile_add_thread(total, processes->pdata[thread->process->id],
					   thread->tid, thread->tid_reuse);
		copy->name = profile_intern(total, thread->name);
		copy->cpu_seconds = sum_of_known(copy->cpu_seconds, thread->cpu_seconds);
		copy->runnable_seconds =
			sum_of_known(copy->runnable_seconds, thread->runnable_seconds);
		copy->signal = profile_intern(total, thread->signal);
		copy->signal_cause = profile_intern(total, thread->signal_cause);
		copy->turns += thread->turns;
		g_ptr_array_add(copies, copy);
	}
	return copies;
}

static GPtrArray *copy_resources(Merger *merger, const Profile *run, const GPtrArray *processes)
{
	GPtrArray *copies = g_ptr_array_new();
	for_each (Resource, resource, run->resources) {
		Resource copy = *resource;
		copy.run += first_run_of(merger, run);
		copy.process = COPY_OF(processes, resource->process);
		g_ptr_array_add(copies, (void *)profile_add_resource(merger->total, &copy));
	}
	return copies;
}

static GPtrArray *copy_parties(Profile *total, const Profile *run, const GPtrArray *resources)
{
	GPtrArray *copies = g_ptr_array_new();
	for_each (Party, party, run->parties) {
		Party copy = *party;
		copy.resource = COPY_OF(resources, party->resource);
		copy.awaited = COPY_OF(copies, party->awaited);
		g_ptr_array_add(copies, (void *)profile_add_party(total, &copy));
	}
	return copies;
}

static GPtrArray *copy_reading_lists(Profile *total, const Profile *run)
{
	g_autoptr(GPtrArray) readings = g_ptr_array_new();
	for_each (Reading, reading, run->readings)
		g_ptr_array_add(readings, (void *)profile_add_reading(total, reading));
	GPtrArray *copies = g_ptr_array_new();
	for_each (ReadingList, list, run->reading_lists) {
		g_autofree const Reading **copy = g_new(const Reading *, list->count);
		for (uint32_t i = 0; i < list->count; i++)
			copy[i] = readings->pdata[list->readings[i]->id];
		g_ptr_array_add(copies, (void *)profile_add_reading_list(total, copy, list->count));
	}
	return copies;
}

static void append_samples(Merger *merger, const Profile *run)
{
	Profile *total = merger->total;
	g_autoptr(GPtrArray) frames = copy_frames(total, run);
	g_autoptr(GPtrArray) stacks = copy_stacks(total, run, frames);
	g_autoptr(GPtrArray) processes = copy_processes(merger, run);
	g_autoptr(GPtrArray) threads = copy_threads(total, run, processes);
	g_autoptr(GPtrArray) resources = copy_resources(merger, run, processes);
	g_autoptr(GPtrArray) parties = copy_parties(total, run, resources);
	g_autoptr(GPtrArray) reading_lists = copy_reading_lists(total, run);
	guint of_threads = run->samples->len;
	for (guint i = 0; i < of_threads + run->task_samples->len; i++) {
		Sample sample = i < of_threads
					? *profile_sample(run, i)
					: g_array_index(run->task_samples, Sample, i - of_threads);
		const ProfileThread *thread = sample.thread;
		sample.shot += total->summary.shots;
		sample.time += total->summary.wall_seconds;
		sample.last_time += sample.last_time ? total->summary.wall_seconds : 0;
		sample.thread = sample.tasks ? profile_add_task_group(
						       total, processes->pdata[thread->process->id],
						       thread->name)
					     : threads->pdata[thread->id];
		sample.created_by = COPY_OF(frames, sample.created_by);
		sample.stack = stacks->pdata[sample.stack->id];
		sample.resource = COPY_OF(resources, sample.resource);
		sample.awaited = COPY_OF(parties, sample.awaited);
		sample.readings = COPY_OF(reading_lists, sample.readings);
		sample.title = profile_add_title(total, sample.title ? sample.title->text : NULL);
		if (sample.window != NO_WINDOW)
			sample.window += (int)total->windows->len;
		profile_add_sample(total, &sample);
	}
}

static void append_windows(Profile *total, const Profile *run)
{
	for (guint i = 0; i < run->windows->len; i++) {
		Window window = g_array_index(run->windows, Window, i);
		window.start += total->summary.wall_seconds;
		g_array_append_val(total->windows, window);
	}
}

static void append_warnings(Profile *total, const Profile *run, bool has_all_parts)
{
	for_each (const Warning, warning, run->warnings->all) {
		bool is_outdated =
			has_all_parts && g_str_equal(warning->message, LAST_PART_MESSAGE);
		/* Places are left for the merge's own warnings. */
		if (!is_outdated && total->warnings->all->len + 2 < LIMIT_WARNINGS)
			warnings_add_copy(total->warnings, warning);
	}
}

static double sum_if_known(double a, double b)
{
	return a < 0 || b < 0 ? -1 : a + b;
}

static const char *text_if_equal(const char *ours, const char *theirs)
{
	return g_strcmp0(ours, theirs) ? NULL : ours;
}

static void add_costs(Summary *total, const Summary *run)
{
	/* Medians do not combine. */
	if (run->pauses)
		total->pause_median_us = total->pauses ? -1 : run->pause_median_us;
	total->pauses += run->pauses;
	total->ticks += run->ticks;
	total->mended_calls += run->mended_calls;
	total->shortened_transfers += run->shortened_transfers;
	total->pause_max_us = MAX(total->pause_max_us, run->pause_max_us);
	total->paused_fraction = MAX(total->paused_fraction, run->paused_fraction);
	bool cost_is_known = total->cost_fraction >= 0 && run->cost_fraction >= 0;
	total->cost_fraction = cost_is_known ? MAX(total->cost_fraction, run->cost_fraction) : -1;
}

static double independent_shots_of(const Summary *summary)
{
	return summary->independent_shots < 0 ? summary->shots : summary->independent_shots;
}

static void add_part(Summary *total, const Summary *part)
{
	total->parts += total->recording ? part->parts : 0;
	if (total->runs == 1)
		total->exit_code = part->exit_code;
}

static void add_run(Profile *profile, const Summary *run)
{
	Summary *total = &profile->summary;
	total->recording = NULL;
	total->pid = -1;
	total->seed = -1;
	total->host = text_if_equal(total->host, run->host);
	total->architecture = text_if_equal(total->architecture, run->architecture);
	total->method = text_if_equal(total->method, run->method);
	if (run->started && (!total->started || strcmp(run->started, total->started) < 0)) {
		total->started = profile_intern(profile, run->started);
		total->start_time = run->start_time;
	}
	total->launched &= run->launched;
	if (total->exit_code != run->exit_code)
		total->exit_code = -1;
	total->runs += run->runs;
}

static void add_wanted_values(Summary *total, const Summary *run)
{
	g_auto(WantedValues) both = { 0 };
	wanted_values_add_all(&both, total->splits);
	wanted_values_add_all(&both, run->splits);
	g_strfreev(total->splits);
	total->splits = wanted_values_list(&both);
	total->has_arguments |= run->has_arguments;
}

static void add_amounts(Summary *total, const Summary *run)
{
	total->is_cut |= run->is_cut;
	total->independent_shots = independent_shots_of(total) + independent_shots_of(run);
	total->unseen_running_seconds =
		MAX(total->unseen_running_seconds, 0) + MAX(run->unseen_running_seconds, 0);
	total->unseen_seconds = MAX(total->unseen_seconds, 0) + MAX(run->unseen_seconds, 0);
	total->shots += run->shots;
	total->wall_seconds += run->wall_seconds;
	total->cpu_seconds = sum_if_known(total->cpu_seconds, run->cpu_seconds);
	total->runnable_seconds = sum_if_known(total->runnable_seconds, run->runnable_seconds);
	add_costs(total, run);
	add_wanted_values(total, run);
}

static void add_window_summary(Profile *profile, const WindowSummary *run, double run_seconds)
{
	WindowSummary *total = &profile->window_summary;
	double seconds = profile->summary.wall_seconds + run_seconds;
	if (seconds > 0)
		total->watched_fraction +=
			(run->watched_fraction - total->watched_fraction) * run_seconds / seconds;
	if (!total->description)
		total->description = profile_intern(profile, run->description);
	if (run->counts[WINDOW_KEPT]) {
		bool first = !total->counts[WINDOW_KEPT];
		total->median_seconds = first ? run->median_seconds : -1;
		total->p99_seconds = first ? run->p99_seconds : -1;
		total->longest_seconds = MAX(total->longest_seconds, run->longest_seconds);
	}
	for (int outcome = 0; outcome < WINDOW_OUTCOME_COUNT; outcome++)
		total->counts[outcome] += run->counts[outcome];
	total->lost_events += run->lost_events;
}

static bool check_limits(const Merger *merger, const Profile *run, GError **error)
{
	const Profile *total = merger->total;
	const struct {
		const char *name;
		double sum, limit;
	} sizes[] = {
		{ "runs", total->summary.runs + run->summary.runs, LIMIT_RUNS },
		{ "parts", merger->parts, LIMIT_PARTS },
		{ "shots", total->summary.shots + run->summary.shots, LIMIT_SHOTS },
		{ "sample rows", total->samples->len + run->samples->len, LIMIT_ROWS },
		{ "rows of tasks", total->task_samples->len + run->task_samples->len, LIMIT_ROWS },
		{ "modules", total->modules->len + run->modules->len, LIMIT_ROWS },
		{ "processes", total->processes->len + run->processes->len, LIMIT_ROWS },
		{ "threads", total->threads->len + run->threads->len, LIMIT_ROWS },
		{ "frames", total->frames->len + run->frames->len, LIMIT_ROWS },
		{ "stacks", total->stacks->len + run->stacks->len, LIMIT_ROWS },
		{ "resources", total->resources->len + run->resources->len, LIMIT_ROWS },
		{ "parties", total->parties->len + run->parties->len, LIMIT_ROWS },
		{ "readings", total->readings->len + run->readings->len, LIMIT_ROWS },
		{ "reading lists", total->reading_lists->len + run->reading_lists->len,
		  LIMIT_ROWS },
		{ "windows", total->windows->len + run->windows->len, LIMIT_ROWS },
		{ "seconds", total->summary.wall_seconds + run->summary.wall_seconds,
		  LIMIT_SECONDS },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
		if (sizes[i].sum > sizes[i].limit)
			return fail(error,
				    "the merge would pass the limit of %.0f %s; merge fewer runs",
				    sizes[i].limit, sizes[i].name);
	return true;
}

static void note_rate(Merger *merger, const Summary *run)
{
	if (!run->shots || run->wall_seconds <= 0)
		return;
	double chance = run->recording ? CHANCE_SIGMAS * (sqrt(run->shots) + 1) : 0;
	merger->lowest_rate_hz =
		MIN(merger->lowest_rate_hz, (run->shots + chance) / run->wall_seconds);
	merger->highest_rate_hz =
		MAX(merger->highest_rate_hz, (run->shots - chance) / run->wall_seconds);
}

static void expect_next_part(Merger *merger, const Summary *run, bool was_continued)
{
	merger->recording = run->runs == 1 ? profile_intern(merger->total, run->recording) : NULL;
	merger->next_part = run->part + run->parts;
	if (merger->recording && !was_continued) {
		merger->first_part = run->part;
		index_processes(merger);
	}
}

bool merger_add(Merger *merger, Profile *taken, GError **error)
{
	g_autoptr(Profile) run = taken;
	Profile *total = merger->total;
	note_rate(merger, &run->summary);
	merger->parts += MAX(run->summary.parts, 1);
	if (!total) {
		merger->total = g_steal_pointer(&run);
		expect_next_part(merger, &merger->total->summary, false);
		return true;
	}
	if (!check_limits(merger, run, error))
		return false;
	bool is_continued = is_next_part(merger, &run->summary);
	if (total->summary.runs == 1 && !is_continued)
		for_each (ProfileProcess, process, total->processes)
			process->host = total->summary.host;
	merger->mixes_windows |=
		g_strcmp0(total->window_summary.description, run->window_summary.description) != 0;
	total->origin.has_our_rights &= run->origin.has_our_rights;
	total->origin.folder = text_if_equal(total->origin.folder, run->origin.folder);
	/* In this order, since each numbers on from what a later one changes. */
	append_samples(merger, run);
	append_windows(total, run);
	append_warnings(total, run, is_continued && merger->first_part == 0);
	add_window_summary(total, &run->window_summary, run->summary.wall_seconds);
	if (is_continued)
		add_part(&total->summary, &run->summary);
	else
		add_run(total, &run->summary);
	add_amounts(&total->summary, &run->summary);
	expect_next_part(merger, &run->summary, is_continued);
	return true;
}

Profile *merger_finish(Merger *merger)
{
	if (merger->highest_rate_hz > UNEVEN_RATES * merger->lowest_rate_hz)
		warnings_add(
			merger->total->warnings, WARNING_UNEVEN_RATES,
			"the merged runs took from %.0f to %.0f shots a second and every shot counts the same, so a second of some runs weighs more; record with one -r to weigh by time",
			merger->lowest_rate_hz, merger->highest_rate_hz);
	if (merger->mixes_windows)
		warnings_add(merger->total->warnings, WARNING_MIXED_WINDOWS,
			     "the merged runs were not all limited to the same windows");
	return g_steal_pointer(&merger->total);
}
