/* Matches the frames of two runs by name, and counts their samples. */
#include <string.h>

#include "analysis/own.h"
#include "analysis/rank.h"
#include "diff/rows.h"

static const char *intern(Diff *diff, const char *name)
{
	return name ? g_string_chunk_insert_const(diff->names, name) : NULL;
}

static void add_build_ids(Diff *diff, const Profile *profile, GHashTable *set)
{
	for_each (Module, module, profile->modules)
		if (module->build_id)
			g_hash_table_add(set, (void *)intern(diff, module->build_id));
}

/* Many files have a `run` or an `__init__` of their own. */
static void add_shared_names(Diff *diff, const Selection *selection, GHashTable *set)
{
	g_autoptr(Ranking) functions = rank(selection, RANK_BY_FUNCTION);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for_each (RankedRow, row, functions->rows)
		if (!g_hash_table_add(seen, (void *)row->frame->function))
			g_hash_table_add(set, (void *)intern(diff, row->frame->function));
}

static FrameName name_frame(Diff *diff, const Frame *frame, GHashTable *other_builds,
			    GHashTable *shared_names)
{
	FrameName name = { intern(diff, frame->function), intern(diff, module_name_of(frame)) };
	if (is_nameless(frame) &&
	    !g_hash_table_contains(other_builds, intern(diff, frame->module->build_id))) {
		/* In another build the same offset is other code. */
		g_autofree char *text = g_strdup_printf("[unnamed code in %s]", name.module);
		name.function = intern(diff, text);
	} else if (g_hash_table_contains(shared_names, name.function)) {
		g_autofree char *file = frame->file ? g_path_get_basename(frame->file) : NULL;
		name.scope = file ? intern(diff, file) : name.module;
	}
	return name;
}

void diff_name_frames(Diff *diff)
{
	g_autoptr(GHashTable) shared_names = g_hash_table_new(NULL, NULL);
	for (int side = 0; side < SIDES; side++)
		add_shared_names(diff, diff->runs[side].selection, shared_names);
	for (int side = 0; side < SIDES; side++) {
		DiffRun *run = &diff->runs[side];
		g_autoptr(GHashTable) other_builds = g_hash_table_new(NULL, NULL);
		add_build_ids(diff, diff->runs[!side].profile, other_builds);
		run->names = g_new(FrameName, run->profile->frames->len);
		for_each (Frame, frame, run->profile->frames)
			run->names[frame->id] = name_frame(diff, frame, other_builds, shared_names);
	}
}

static DiffRow *row_at(KeyedRows *table, RankKey key, const DiffRun *run, const Stack *stack,
		       uint32_t index)
{
	const FrameName *name = &run->names[stack->frames[index]->id];
	if (key == RANK_BY_MODULE && !name->module)
		return NULL;
	const Frame *called = key == RANK_BY_SITE ? callee_of(stack, index) : NULL;
	const char *callee = called ? run->names[called->id].function : NULL;
	const char *text = key == RANK_BY_MODULE ? name->module : name->function;
	const char *scope = key == RANK_BY_MODULE ? NULL : name->scope;
	DiffRow *row = keyed_row(table, KEY(WORD(text), WORD(scope), WORD(callee)));
	row->name = text;
	row->callee = callee;
	return row;
}

static void count_stack(DiffRow *row, int side, const Stack *stack, uint32_t index,
			uint64_t samples)
{
	row->last_counted = stack;
	DiffSide *counted = &row->sides[side];
	counted->samples += samples;
	if (samples > counted->frame_samples) {
		counted->frame = stack->frames[index];
		counted->frame_samples = samples;
	}
	double weight = (double)samples / (double)diff_row_samples(row);
	row->depth += weight * (stack->depth - index - row->depth);
}

static void add_callee(DiffRow *caller, DiffRow *row)
{
	if (!caller || caller == row)
		return;
	if (!caller->callees)
		caller->callees = g_hash_table_new(NULL, NULL);
	g_hash_table_add(caller->callees, row);
}

/* In a stripped program, _start has no name to be told by. */
static bool is_entry_point(const Stack *stack, uint32_t index)
{
	return stack->end == END_ROOT && index > 0 && index + 1 == stack->depth &&
	       !stack->frames[index]->file;
}

static void count_run(KeyedRows *table, RankKey key, const DiffRun *run, int side)
{
	g_autofree Tier *tiers = judge_frames(run->profile);
	for_each (Stack, stack, run->profile->stacks) {
		uint64_t samples = run->selection->stack_samples[stack->id];
		Tier own = tiers[stack->frames[innermost_own_frame(tiers, stack)]->id];
		DiffRow *caller = NULL;
		for (uint32_t i = stack->depth; samples && i-- > 0;) {
			DiffRow *row = row_at(table, key, run, stack, i);
			if (!row)
				continue;
			bool is_own =
				tiers[stack->frames[i]->id] == own && !is_entry_point(stack, i);
			if (row->last_counted != stack) {
				count_stack(row, side, stack, i, samples);
				row->own_samples += is_own || key == RANK_BY_MODULE ? samples : 0;
			}
			if (is_own && key != RANK_BY_MODULE) {
				add_callee(caller, row);
				caller = row;
			}
		}
	}
	for_each (DiffRow, row, table->rows) {
		DiffSide *counted = &row->sides[side];
		counted->fraction = share_of(run->selection, counted->samples);
		counted->seconds = counted->fraction * run->ranked_seconds;
		row->last_counted = NULL;
	}
}

KeyedRows *diff_count_rows(const Diff *diff, RankKey key)
{
	KeyedRows *table = keyed_rows_new(sizeof(DiffRow));
	for (int side = 0; side < SIDES; side++)
		count_run(table, key, &diff->runs[side], side);
	return table;
}
