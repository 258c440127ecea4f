#include "record/sources.h"

#include "analysis/keyed.h"
#include "record/recorder_state.h"
#include "record/row_stack.h"

/* A look at one process takes about 50 us, so this keeps them under 2% of the time. */
#define LOOK_GAP_FOR_EACH_PROCESS_NS (3 * NS_PER_MS)

struct SampledStacks {
	KeyedRows *stacks; /* of bool: those of a process whose frames have been added */
	GHashTable *frames; /* ProcessRecord to a set of Frame */
};

SampledStacks *sampled_stacks_new(void)
{
	SampledStacks *sampled = g_new(SampledStacks, 1);
	*sampled = (SampledStacks){
		keyed_rows_new(sizeof(bool)),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
	};
	return sampled;
}

void sampled_stacks_free(SampledStacks *sampled)
{
	keyed_rows_free(sampled->stacks);
	g_hash_table_unref(sampled->frames);
	g_free(sampled);
}

void sampled_stacks_add_frames(SampledStacks *sampled, ProcessRecord *process,
			       const Frame *const *frames, uint32_t count)
{
	GHashTable *set = g_hash_table_lookup(sampled->frames, process);
	if (!set)
		g_hash_table_insert(sampled->frames, process, set = g_hash_table_new(NULL, NULL));
	for (uint32_t i = 0; i < count; i++)
		if (frames[i]->file)
			g_hash_table_add(set, (void *)frames[i]);
}

/* A script's lines are quoted for its shell, not for the programs that it started. */
void sampled_stacks_add(SampledStacks *sampled, const Row *row, const Stack *stack)
{
	bool *is_added = keyed_row(sampled->stacks, KEY(WORD(row->thread->process), stack->id));
	if (*is_added)
		return;
	*is_added = true;
	uint32_t at = stack->depth;
	for (const ScriptLines *lines = row->lines; lines; lines = lines->outer)
		at -= lines->frames->count;
	sampled_stacks_add_frames(sampled, row->thread->process, stack->frames, at);
	for (const ScriptLines *lines = row->lines; lines; lines = lines->outer) {
		sampled_stacks_add_frames(sampled, lines->shell, stack->frames + at,
					  lines->frames->count);
		at += lines->frames->count;
	}
}

static void quote_frames(const SampledStacks *sampled, Profile *profile)
{
	g_autoptr(Quoter) quoter = quoter_new(profile);
	g_autofree bool *is_quoted = g_new0(bool, profile->frames->len);
	GHashTableIter processes, each;
	g_hash_table_iter_init(&processes, sampled->frames);
	for (void *process, *frames; g_hash_table_iter_next(&processes, &process, &frames);) {
		g_hash_table_iter_init(&each, frames);
		for (Frame *frame; g_hash_table_iter_next(&each, (void **)&frame, NULL);) {
			Quote quote = quote_line(quoter, ((ProcessRecord *)process)->viewpoint,
						 frame->file, frame->line);
			frame->quote =
				is_quoted[frame->id] ? common_quote(frame->quote, quote) : quote;
			is_quoted[frame->id] = true;
		}
	}
}

static void look_at_users(const Recorder *recorder, int64_t gap_ns)
{
	for_each (WatchedProcess, process, recorder->sampler->processes) {
		if (now_ns() - process->record->viewed_ns < gap_ns)
			continue;
		g_auto(Task) leader = task_of(process->record->pid, process->record->pid);
		process_record_update_viewpoint(process->record, &leader);
	}
}

/* The set of the processes that hold a root, and are still watched. */
static GHashTable *watched_holders(const Recorder *recorder)
{
	GHashTable *holders = g_hash_table_new(NULL, NULL);
	for_each (WatchedProcess, process, recorder->sampler->processes)
		if (viewpoint_holds_root(process->record->viewpoint))
			g_hash_table_add(holders, process->record);
	return holders;
}

static void release_root(ProcessRecord *process, const ScriptLines *lines, GHashTable *kept)
{
	if (!g_hash_table_contains(kept, process))
		viewpoint_release_root(process->viewpoint);
	if (lines)
		release_root(lines->shell, lines->outer, kept);
}

static void release_roots(const Recorder *recorder, GHashTable *kept)
{
	release_root(recorder->first_process, NULL, kept);
	for_each (WatchedProcess, process, recorder->sampler->processes) {
		release_root(process->record, process->setting.started_by, kept);
		if (process->setting.forked_shell)
			release_root(process->setting.forked_shell, NULL, kept);
	}
	for_each (const Row, row, recorder->sampler->recording->rows)
		release_root(row->thread->process, row->lines, kept);
}

/* The viewpoints keep what is quoted here, so the profile is only scratch. */
static void quote_departed(const Recorder *recorder, GHashTable *watched)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(Symbolizer) symbolizer = symbolizer_new(profile, &recorder->options->debug);
	g_autoptr(SampledStacks) sampled = sampled_stacks_new();
	for_each (const Row, row, recorder->sampler->recording->rows) {
		ProcessRecord *process = row->thread->process;
		const RawStack *raw = row->stack;
		if (raw && viewpoint_holds_root(process->viewpoint) &&
		    !g_hash_table_contains(watched, process))
			sampled_stacks_add(sampled, row,
					   symbolize_row(symbolizer, row, raw->count, NULL));
	}
	quote_frames(sampled, profile);
}

static void let_go_of_departed(const Recorder *recorder)
{
	g_autoptr(GHashTable) watched = watched_holders(recorder);
	if (count_held_roots() == g_hash_table_size(watched))
		return;
	/* Naming now would make the sampling wait for downloads. */
	if (!recorder->options->debug.debuginfod)
		quote_departed(recorder, watched);
	release_roots(recorder, watched);
}

void recorder_update_viewpoints(Recorder *recorder)
{
	look_at_users(recorder, LOOK_GAP_FOR_EACH_PROCESS_NS * recorder->sampler->processes->len);
	let_go_of_departed(recorder);
}

void quote_sources(Recorder *recorder, const SampledStacks *sampled, Profile *profile)
{
	look_at_users(recorder, 0);
	quote_frames(sampled, profile);
	g_autoptr(GHashTable) none = g_hash_table_new(NULL, NULL);
	if (recorder->end_ns && count_held_roots())
		release_roots(recorder, none);
}
