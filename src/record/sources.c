#include "record/sources.h"

#include "record/recorder_state.h"
#include "symbolize/symbolize.h"

/* A look at one process takes about 50 us, so this keeps them under 2% of the time. */
#define LOOK_GAP_FOR_EACH_PROCESS_NS (3 * NS_PER_MS)

struct SampledStacks {
	GHashTable *by_process; /* ProcessRecord to a set of Stack */
};

SampledStacks *sampled_stacks_new(void)
{
	SampledStacks *sampled = g_new(SampledStacks, 1);
	sampled->by_process =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	return sampled;
}

void sampled_stacks_free(SampledStacks *sampled)
{
	g_hash_table_unref(sampled->by_process);
	g_free(sampled);
}

void sampled_stacks_add(SampledStacks *sampled, ProcessRecord *process, const Stack *stack)
{
	GHashTable *stacks = g_hash_table_lookup(sampled->by_process, process);
	if (!stacks) {
		stacks = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(sampled->by_process, process, stacks);
	}
	g_hash_table_add(stacks, (void *)stack);
}

/* `quoted_for` has, for each frame, the last process for which it was quoted. */
static void quote_stack(Quoter *quoter, Profile *profile, ProcessRecord *process,
			const Stack *stack, ProcessRecord **quoted_for)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		Frame *frame = profile->frames->pdata[stack->frames[i]->id];
		if (quoted_for[frame->id] == process)
			continue;
		Quote quote = quote_line(quoter, process->viewpoint, frame->file, frame->line);
		frame->quote = quoted_for[frame->id] ? common_quote(frame->quote, quote) : quote;
		quoted_for[frame->id] = process;
	}
}

static void quote_frames(const SampledStacks *sampled, Profile *profile)
{
	g_autoptr(Quoter) quoter = quoter_new(profile);
	g_autofree ProcessRecord **quoted_for = g_new0(ProcessRecord *, profile->frames->len);
	GHashTableIter processes, each;
	g_hash_table_iter_init(&processes, sampled->by_process);
	for (void *process, *stacks; g_hash_table_iter_next(&processes, &process, &stacks);) {
		g_hash_table_iter_init(&each, stacks);
		for (void *stack; g_hash_table_iter_next(&each, &stack, NULL);)
			quote_stack(quoter, profile, process, stack, quoted_for);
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

static void release_roots(const Recorder *recorder, GHashTable *kept)
{
	if (!g_hash_table_contains(kept, recorder->first_process))
		viewpoint_release_root(recorder->first_process->viewpoint);
	for_each (WatchedProcess, process, recorder->sampler->processes)
		if (!g_hash_table_contains(kept, process->record))
			viewpoint_release_root(process->record->viewpoint);
	for_each (const Row, row, recorder->sampler->recording->rows)
		if (!g_hash_table_contains(kept, row->thread->process))
			viewpoint_release_root(row->thread->process->viewpoint);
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
			sampled_stacks_add(
				sampled, process,
				symbolize_stack(symbolizer, raw->locations, raw->count, raw->end));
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
