#include "diff/diff.h"

#include <math.h>

#include "diff/rows.h"

static const char *const side_words[] = { "first", "second" };

/* How much the number of ranked samples varies from shot to shot. */
static double variance_per_shot(const Selection *selection)
{
	uint32_t shots = selection->profile->summary.shots;
	g_autofree double *steps = g_new0(double, shots + 1);
	for_each_sample (sample, selection->profile)
		if (is_ranked(selection, sample)) {
			steps[sample->shot] += (double)samples_per_shot(sample);
			steps[end_shot(sample)] -= (double)samples_per_shot(sample);
		}
	double mean = (double)selection->samples / shots, squares = 0, threads = 0;
	for (uint32_t shot = 0; shot < shots; shot++) {
		threads += steps[shot];
		squares += (threads - mean) * (threads - mean);
	}
	return squares / shots;
}

static bool select_run(DiffRun *run, const Profile *profile, const View *view)
{
	const Summary *summary = &profile->summary;
	run->profile = profile;
	run->selection = select_samples(profile, view);
	if (!run->selection->samples)
		return false;
	run->draws = run->selection->draws;
	run->wall_seconds = summary->wall_seconds / summary->runs;
	run->cpu_seconds = summary->cpu_seconds / summary->runs;
	double seconds_per_shot = run->wall_seconds / summary->shots;
	run->ranked_seconds = (double)run->selection->samples * seconds_per_shot;
	run->ranked_seconds_variance =
		variance_per_shot(run->selection) * summary->shots * pow(seconds_per_shot, 2);
	return true;
}

/* Seconds compare only if each run covers the same work: a program from its start to its exit. */
static const char *why_not_whole(const Profile *profile)
{
	if (!profile->summary.launched)
		return "attached";
	if (profile->window_summary.description)
		return "limited to windows";
	if (profile->summary.runs > 1 && profile->summary.exit_code < 0)
		return "merged from runs that did not all end alike";
	bool is_partial = profile->summary.exit_code < 0 ||
			  warnings_count_of(profile->warnings, WARNING_PARTIAL_RUN);
	return is_partial ? "not sampled from start to exit" : NULL;
}

static void decide_unit(Diff *diff)
{
	const char *first = why_not_whole(diff->runs[BEFORE].profile);
	const char *second = why_not_whole(diff->runs[AFTER].profile);
	diff->seconds_compare = !first && !second;
	if (diff->seconds_compare)
		return;
	const char *subject = first == second ? "both runs were"
			      : first	      ? "the first run was"
					      : "the second run was";
	warnings_add(
		diff->warnings, WARNING_SHARES_ONLY,
		"%s %s, so the two have no common unit of work and only shares compare: a row's share also grows when another row gets faster",
		subject, first ? first : second);
}

static void warn_of_unlike_runs(Diff *diff)
{
	const DiffRun *before = &diff->runs[BEFORE], *after = &diff->runs[AFTER];
	int statuses[] = { before->profile->summary.exit_code, after->profile->summary.exit_code };
	if (diff->seconds_compare && statuses[BEFORE] != statuses[AFTER])
		warnings_add(
			diff->warnings, WARNING_DIFFERENT_STATUS,
			"the runs ended with status %d and %d, so they may not have done the same work",
			statuses[BEFORE], statuses[AFTER]);
	if (before->selection->includes_idle != after->selection->includes_idle)
		warnings_add(
			diff->warnings, WARNING_ALL_IDLE,
			"the %s run was wholly idle, so its idle samples are ranked and the other's are not; add --idle to rank them in both",
			side_words[after->selection->includes_idle]);
}

static void warn_of_run(Diff *diff, int side)
{
	const Selection *selection = diff->runs[side].selection;
	uint64_t incomplete = 0;
	for_each (Stack, stack, selection->profile->stacks)
		incomplete += stack->end == END_ROOT ? 0 : selection->stack_samples[stack->id];
	if (share_of(selection, incomplete) >= RUN_TO_RUN_NOISE)
		warnings_add(
			diff->warnings, WARNING_INCOMPLETE_STACKS,
			"%.0f%% of the %s run's stacks are incomplete, so their callers look smaller there than they are",
			100 * share_of(selection, incomplete), side_words[side]);
	guint count = selection->profile->warnings->all->len;
	if (count)
		warnings_add(diff->warnings, WARNING_RUN_HAS_WARNINGS,
			     "the %s run has %u warning%s of its own; see stackshot report",
			     side_words[side], count, count == 1 ? "" : "s");
}

static KeyedRows *make_table(const Diff *diff, RankKey key)
{
	KeyedRows *table = diff_count_rows(diff, key);
	diff_judge_rows(diff, table->rows);
	return table;
}

Diff *diff_runs(const Profile *before, const Profile *after, const View *view, GError **error)
{
	g_autoptr(Diff) diff = g_new0(Diff, 1);
	diff->names = g_string_chunk_new(1 << 14);
	diff->warnings = warnings_new();
	for (int side = 0; side < SIDES; side++) {
		const Profile *profile = side == BEFORE ? before : after;
		if (!select_run(&diff->runs[side], profile, view)) {
			(void)fail(error,
				   "the %s run has no samples%s, so there is nothing to compare",
				   side_words[side], profile->samples->len ? " in this view" : "");
			return NULL;
		}
	}
	decide_unit(diff);
	warn_of_unlike_runs(diff);
	warn_of_run(diff, BEFORE);
	warn_of_run(diff, AFTER);
	diff_name_frames(diff);
	diff->tables[RANK_BY_SITE] = make_table(diff, RANK_BY_SITE);
	diff->tables[RANK_BY_FUNCTION] = make_table(diff, RANK_BY_FUNCTION);
	diff->tables[RANK_BY_MODULE] = make_table(diff, RANK_BY_MODULE);
	return g_steal_pointer(&diff);
}

void diff_free(Diff *diff)
{
	if (!diff)
		return;
	for (int side = 0; side < SIDES; side++) {
		selection_free(diff->runs[side].selection);
		g_free(diff->runs[side].names);
	}
	for (RankKey key = 0; key < RANK_KEY_COUNT; key++)
		g_clear_pointer(&diff->tables[key], keyed_rows_free);
	warnings_free(diff->warnings);
	g_string_chunk_free(diff->names);
	g_free(diff);
}
