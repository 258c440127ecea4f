#include "analysis/candidates.h"

#include "analysis/keyed.h"

/* A row states all of its site's samples. That would mislead for a site, such as an interpreter's
 * main, that is of the best tier in a few stacks and mere scaffolding in the rest. */
static const double MOSTLY_SHOWN = 0.75;

typedef struct {
	Candidate candidate;
	uint64_t signature; /* equal for sites that are in the same stacks */
	uint64_t last_walk;
	uint32_t rank; /* its index among the candidates plus one, or 0 */
} SiteUse;

typedef struct {
	const Selection *selection;
	const Ranking *sites;
	const Tier *tiers;
	SiteUse *uses; /* for each site */
	GPtrArray *path; /* the SiteUses of one stack, root first, each where it first occurs */
	uint64_t walks;
} Walker;

static SiteUse *use_at(const Walker *walker, const Stack *stack, uint32_t index)
{
	return &walker->uses[ranking_row_at(walker->sites, stack, index)->id];
}

/* Fills the path, and returns the index of the stack's innermost own frame. */
static uint32_t walk(Walker *walker, const Stack *stack)
{
	uint32_t innermost = innermost_own_frame(walker->tiers, stack);
	g_ptr_array_set_size(walker->path, 0);
	walker->walks++;
	for (uint32_t i = stack->depth; i-- > innermost;) {
		if (!is_on_own_path(walker->tiers, stack, innermost, i))
			continue;
		SiteUse *use = use_at(walker, stack, i);
		if (use->last_walk != walker->walks)
			g_ptr_array_add(walker->path, use);
		use->last_walk = walker->walks;
	}
	return innermost;
}

static void count_uses(Walker *walker)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t tier_samples[TIER_COUNT] = { 0 };
	for_each (Stack, stack, walker->selection->profile->stacks) {
		uint64_t samples = walker->selection->stack_samples[stack->id];
		if (!samples)
			continue;
		uint32_t innermost = walk(walker, stack), depth = 0;
		tier_samples[walker->tiers[stack->frames[innermost]->id]] += samples;
		use_at(walker, stack, innermost)->candidate.innermost_samples += samples;
		uint64_t token = (uint64_t)g_rand_int(random) << 32;
		token |= g_rand_int(random);
		for_each (SiteUse, use, walker->path) {
			use->candidate.samples += samples;
			use->candidate.depth += (double)samples * depth++;
			use->signature ^= token;
		}
	}
	for_each (RankedRow, site, walker->sites->rows) {
		Candidate *candidate = &walker->uses[site->id].candidate;
		candidate->site = site;
		candidate->depth /= MAX(candidate->samples, 1);
		candidate->tier_samples = tier_samples[walker->tiers[site->frame->id]];
	}
}

static int larger_then_outer_first(const void *left, const void *right)
{
	const Candidate *a = &(*(SiteUse *const *)left)->candidate;
	const Candidate *b = &(*(SiteUse *const *)right)->candidate;
	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->depth, b->depth);
}

/* Of the sites that are in just the same stacks, only the deepest, and the deepest shell's line. */
static GPtrArray *distinct_uses(const Walker *walker)
{
	g_autoptr(KeyedRows) groups = keyed_rows_new(sizeof(SiteUse *));
	for_each (RankedRow, site, walker->sites->rows) {
		SiteUse *use = &walker->uses[site->id];
		if (use->candidate.samples < MOSTLY_SHOWN * site->samples || is_miss(site->frame))
			continue;
		SiteUse **deepest = keyed_row(groups, KEY(use->signature, use->candidate.samples,
							  site->frame->language == LANGUAGE_SHELL));
		if (!*deepest || use->candidate.depth > (*deepest)->candidate.depth)
			*deepest = use;
	}
	GPtrArray *distinct = g_ptr_array_new();
	for (guint i = 0; i < groups->rows->len; i++)
		g_ptr_array_add(distinct, *(SiteUse **)groups->rows->pdata[i]);
	g_ptr_array_sort(distinct, larger_then_outer_first);
	return distinct;
}

static void count_pairs(Walker *walker, Candidates *candidates)
{
	for_each (Stack, stack, walker->selection->profile->stacks) {
		uint64_t samples = walker->selection->stack_samples[stack->id];
		if (!samples)
			continue;
		walk(walker, stack);
		uint32_t outer[MAX_CANDIDATES], count = 0;
		for_each (SiteUse, use, walker->path) {
			if (!use->rank)
				continue;
			for (uint32_t i = 0; i < count; i++)
				candidates->above[outer[i]][use->rank - 1] += samples;
			outer[count++] = use->rank - 1;
		}
	}
}

Candidates *find_candidates(const Selection *selection, const Ranking *sites, const Tier *tiers,
			    uint64_t min_samples)
{
	g_autofree SiteUse *uses = g_new0(SiteUse, sites->rows->len);
	g_autoptr(GPtrArray) path = g_ptr_array_new();
	Walker walker = { selection, sites, tiers, uses, path };
	count_uses(&walker);

	Candidates *candidates = g_new0(Candidates, 1);
	g_autoptr(GPtrArray) distinct = distinct_uses(&walker);
	for_each (SiteUse, use, distinct) {
		if (use->candidate.samples >= min_samples && candidates->count < MAX_CANDIDATES) {
			candidates->at[candidates->count++] = use->candidate;
			use->rank = candidates->count;
		} else if (candidates->rejected++ == 0) {
			candidates->largest_rejected = use->candidate.samples;
		}
	}
	count_pairs(&walker, candidates);
	return candidates;
}
