/* Turns a recording into a profile. */
#include <math.h>

#include "analysis/idle.h"
#include "analysis/keyed.h"
#include "analysis/stack_waits.h"
#include "analysis/unseen_waits.h"
#include "profile/secrets.h"
#include "record/inherited.h"
#include "record/left_out.h"
#include "record/recorder_state.h"
#include "record/result_waits.h"
#include "record/row_stack.h"
#include "record/sources.h"
#include "symbolize/symbolize.h"

typedef struct {
	const ThreadRecord *record;
	ProfileThread *thread;
	uint64_t samples, running_samples;
} NamedThread;

typedef struct {
	Profile *profile;
	Symbolizer *symbolizer;
	GHashTable *threads; /* ThreadRecord to NamedThread */
	GHashTable *processes; /* ProcessRecord to ProfileProcess */
	KeyedRows *uses; /* of each pid, and of each tid in its process */
	KeyedRows *stacks; /* of NamedStack, by the parts that it was made from */
	const ParentWaits *parent_waits;
	SampledStacks *sampled;
} Naming;

static ProfileProcess *name_process(Naming *naming, const ProcessRecord *record)
{
	ProfileProcess *process = g_hash_table_lookup(naming->processes, record);
	if (process)
		return process;
	uint32_t *uses = keyed_row(naming->uses, KEY(record->pid));
	process = profile_add_process(naming->profile, 0, record->pid, (*uses)++);
	process->ppid = record->ppid;
	process->start_ticks = record->start_ticks;
	g_hash_table_insert(naming->processes, (void *)record, process);
	return process;
}

static NamedThread *name_thread(Naming *naming, const ThreadRecord *record)
{
	NamedThread *named = g_hash_table_lookup(naming->threads, record);
	if (named)
		return named;
	ProfileProcess *process = name_process(naming, record->process);
	if (!*process->command) {
		char *by_name[] = { (char *)record->name, NULL };
		profile_set_command(&process->command,
				    record->process->command ? record->process->command : by_name);
	}
	uint32_t *uses = keyed_row(naming->uses, KEY(record->tid, WORD(process)));
	named = g_new(NamedThread, 1);
	*named = (NamedThread){ record, profile_add_thread(naming->profile, process, record->tid,
							   (*uses)++) };
	named->thread->name = profile_intern(naming->profile, record->script_name ?: record->name);
	named->thread->signal = record->signal;
	named->thread->signal_cause = profile_intern(naming->profile, record->signal_cause);
	if (record->first_seen_ns) {
		named->thread->cpu_seconds = (double)record->run_ns / 1e9;
		named->thread->runnable_seconds = (double)record->runnable_ns / 1e9;
		named->thread->turns = record->turns;
	}
	g_hash_table_insert(naming->threads, (void *)record, named);
	return named;
}

typedef struct {
	const Stack *stack;
	const ReadingList *readings;
} NamedStack;

static NamedStack name_stack(Naming *naming, const Row *row)
{
	uint32_t own = count_own_locations(naming->parent_waits, row);
	NamedStack *named =
		keyed_row(naming->stacks, KEY(WORD(row->stack), own, WORD(kernel_frames_of(row)),
					      WORD(row->lines)));
	if (named->stack)
		return *named;
	g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(Reading));
	named->stack = symbolize_row(naming->symbolizer, row, own, readings);
	g_autofree const Reading **list = g_new(const Reading *, readings->len);
	for (guint i = 0; i < readings->len; i++)
		list[i] =
			profile_add_reading(naming->profile, &g_array_index(readings, Reading, i));
	named->readings = profile_add_reading_list(naming->profile, list, readings->len);
	return *named;
}

/* Shots that were picked several times count for less than that. */
static double count_independent(const uint32_t *picked_before, guint shots)
{
	double squares = 0;
	for (guint i = 0; i < shots; i++)
		squares += pow(picked_before[i + 1] - picked_before[i], 2);
	return squares ? round(pow(picked_before[shots], 2) / squares) : 0;
}

/* A count says that the thread was seen not to have run, which a single shot cannot show. */
static void add_picks(Profile *profile, Sample sample, bool is_one_shot)
{
	uint32_t rows = is_one_shot ? sample.count : 1;
	sample.count /= rows;
	for (uint32_t i = 0; i < rows; i++, sample.shot++)
		profile_add_sample(profile, &sample);
}

/* Of the first of a row's shots that was picked. There must be one. */
static int64_t first_pick_ns(const Recording *recording, const uint32_t *picked_before,
			     uint32_t shot)
{
	while (picked_before[shot + 1] == picked_before[shot])
		shot++;
	return shot_at(recording, shot)->time_ns;
}

static int64_t last_pick_ns(const Recording *recording, const uint32_t *picked_before,
			    const Row *row)
{
	uint32_t shot = row->shot + row->count - 1;
	while (picked_before[shot + 1] == picked_before[shot])
		shot--;
	return shot_at(recording, shot)->time_ns;
}

static double seconds_into_run(const Recorder *recorder, int64_t time_ns)
{
	return (double)MAX(time_ns - recorder->start_ns, 0) / 1e9;
}

static void add_samples(Naming *naming, const Recorder *recorder, const uint32_t *picked_before)
{
	const Recording *recording = recorder->sampler->recording;
	naming->profile->summary.shots = picked_before[recording->shots->len];
	naming->profile->summary.independent_shots =
		count_independent(picked_before, recording->shots->len);
	for_each (const Row, row, recording->rows) {
		if (!row->count || !row->stack || row->undecided)
			continue;
		uint32_t shot = picked_before[row->shot];
		uint32_t count = picked_before[row->shot + row->count] - shot;
		if (!count)
			continue;
		int64_t time_ns = recorder->windows
					  ? row->captured_ns
					  : first_pick_ns(recording, picked_before, row->shot);
		NamedThread *named = name_thread(naming, row->thread);
		named->samples += count;
		named->running_samples += row->state == STATE_RUNNING ? count : 0;
		NamedStack stack = name_stack(naming, row);
		Sample sample = {
			.shot = shot,
			.count = count,
			.time = seconds_into_run(recorder, time_ns),
			.thread = named->thread,
			.stack = stack.stack,
			.readings = stack.readings,
			.state = row->state,
			.syscall = row->syscall,
			.title = profile_add_title(naming->profile, row->title),
			.window = row->window,
			.is_continued = row->is_continued,
			.waits = row->waits,
		};
		int64_t last_ns = last_pick_ns(recording, picked_before, row);
		if (row->count > 1 && last_ns > time_ns)
			sample.last_time = seconds_into_run(recorder, last_ns);
		name_wait(naming->profile, naming->symbolizer, row, &sample);
		sampled_stacks_add(naming->sampled, row, sample.stack);
		add_picks(naming->profile, sample, row->count == 1);
	}
	profile_sort_samples(naming->profile);
}

static TaskKind name_task_site(Naming *naming, const TaskSite *site)
{
	Symbolizer *symbolizer = naming->symbolizer;
	const RawStack *raw = site->stack;
	symbolize_more(symbolizer, raw->locations, raw->count);
	if (!raw->count)
		symbolize_unseen(symbolizer, raw->end);
	const Stack *stack = symbolize_finish(symbolizer, raw->end);
	sampled_stacks_add_frames(naming->sampled, site->process, stack->frames, stack->depth);
	/* Only a script's task has callers, and each of those locations is one frame. */
	uint32_t own_depth = stack->depth - (raw->count - site->own);
	Sample sample = {
		.thread =
			profile_add_task_group(naming->profile, name_process(naming, site->process),
					       task_root(stack, own_depth)->function),
		.stack = stack,
		.state = site->is_ready ? STATE_RUNNING : STATE_BLOCKED,
		.window = NO_WINDOW,
		.reason = site->reason,
		.created_by = site->creator
				      ? symbolize_innermost(symbolizer, site->creator->locations)
				      : NULL,
	};
	return (TaskKind){ sample, own_depth, site->is_on_thread, site->history };
}

static void add_tasks(Naming *naming, const Recorder *recorder, const uint32_t *picked_before)
{
	const Recording *recording = recorder->sampler->recording;
	g_autoptr(KeyedRows) kinds = keyed_rows_new(sizeof(TaskKind));
	g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(TaskCount));
	for (guint i = 0; i < recording->task_rows->len; i++) {
		const TaskRow *row = &g_array_index(recording->task_rows, TaskRow, i);
		uint32_t shot = picked_before[row->shot];
		TaskCount count = { shot, picked_before[row->shot + row->count] - shot,
				    row->tasks };
		if (!count.count)
			continue;
		count.time = seconds_into_run(recorder,
					      first_pick_ns(recording, picked_before, row->shot));
		count.kind = keyed_row(kinds, KEY(WORD(row->site)));
		if (!count.kind->own_depth)
			*count.kind = name_task_site(naming, row->site);
		g_array_append_val(counts, count);
	}
	add_task_samples(naming->profile, kinds->rows, counts);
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
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	g_autoptr(KeyedRows) uses = keyed_rows_new(sizeof(uint32_t));
	g_autoptr(KeyedRows) stacks = keyed_rows_new(sizeof(NamedStack));
	g_autoptr(ParentWaits) parent_waits = parent_waits_new(recorder->sampler->recording);
	g_autoptr(SampledStacks) sampled = sampled_stacks_new();
	Naming naming = { profile, symbolizer, threads,	     processes,
			  uses,	   stacks,     parent_waits, sampled };
	g_autofree uint32_t *picked_before =
		recording_pick_shots(recorder->sampler->recording, recorder->schedule.wanted_shots);
	add_samples(&naming, recorder, picked_before);
	add_tasks(&naming, recorder, picked_before);
	/* A core chooses its paths as freely as a saved run does. */
	if (recorder->core)
		profile->origin.is_saved = true;
	else
		quote_sources(recorder, sampled, profile);
	summarize_run(recorder, profile);

	guint warnings = profile->warnings->all->len;
	bool is_comparable = !recorder->windows && !recorder->schedule.skipped_ns;
	GHashTableIter each;
	g_hash_table_iter_init(&each, threads);
	for (NamedThread *named; is_comparable && profile->warnings->all->len == warnings &&
				 g_hash_table_iter_next(&each, NULL, (void **)&named);)
		check_running_share(named->record, named->running_samples, named->samples,
				    profile->warnings);
	runtimes_describe(recorder->sampler->runtimes, profile);
	warn_of_unseen_waits(profile);
	name_programs_as_run(recorder->sampler->run_names, profile);
	identify_waits_by_stack(profile);
	mark_idle_samples(profile);
	if (leaves_children_out(recorder))
		warn_of_left_out_children(recorder->sampler, recorder->left_out_cpu_ns, profile);
	symbolizer_add_hints(symbolizer);
	profile_mask_secrets(profile);
	return g_steal_pointer(&profile);
}
