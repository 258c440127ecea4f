#include "analysis/outline.h"

#include <math.h>

#include "analysis/candidates.h"
#include "analysis/mostly.h"

/* Two sites are one row when this much of the larger is in both. outline.js has these two too. */
static const double SAME_SAMPLES = 0.98;
/* A row goes under a caller that has this much of it. */
static const double NESTED = 0.9;
/* A row with this much of everything says nothing, if its children account for so much of it. */
static const double NEARLY_ALL = 0.85, EXPLAINED = 0.7;
/* A site has a task in this share of the shots, if that is where a contended lock is held. */
static const double HELD = 0.2;
/* The smallest share that is shown; a flat profile goes on to the next. */
static const double thresholds[] = { 0.05, 0.02, 0.01 };

enum { MIN_SAMPLES = 3, TINY_RUN_SAMPLES = 20, NO_PARENT = -1 };

typedef enum { SHOWN, STOOD_FOR, LEFT_OUT } Fate;

typedef struct {
	const Candidates *candidates;
	int count;
	Fate fate[MAX_CANDIDATES];
	int parent[MAX_CANDIDATES];
	uint64_t children_samples[MAX_CANDIDATES], largest_child[MAX_CANDIDATES];
} Tree;

static uint64_t samples_of(const Tree *tree, int row)
{
	return tree->candidates->at[row].samples;
}

static bool is_shell_line(const Tree *tree, int row)
{
	return tree->candidates->at[row].site->frame->language == LANGUAGE_SHELL;
}

/* From the smallest up, so that a long chain of small steps does not collapse into one row. */
static void merge_same_samples(Tree *tree)
{
	for (int larger = tree->count - 1; larger >= 0; larger--)
		for (int row = larger + 1; row < tree->count && tree->fate[larger] == SHOWN;
		     row++) {
			uint64_t over = tree->candidates->above[larger][row];
			uint64_t under = tree->candidates->above[row][larger];
			if (tree->fate[row] == SHOWN &&
			    is_shell_line(tree, row) == is_shell_line(tree, larger) &&
			    over + under >= SAME_SAMPLES * samples_of(tree, larger))
				tree->fate[over >= under ? larger : row] = STOOD_FOR;
		}
}

/* Whether the rows of this share or more say where at least half of the samples ended up. */
static bool explains_half(const Tree *tree, const Selection *selection, double threshold)
{
	uint64_t explained = 0;
	for (int row = 0; row < tree->count; row++)
		if (share_of(selection, samples_of(tree, row)) >= threshold)
			explained += tree->candidates->at[row].innermost_samples;
	return share_of(selection, explained) >= 0.5;
}

static double leave_out_small_rows(Tree *tree, const Selection *selection)
{
	size_t step = 0;
	while (step + 1 < G_N_ELEMENTS(thresholds) &&
	       !explains_half(tree, selection, thresholds[step]))
		step++;
	for (int row = 0; row < tree->count; row++)
		if (tree->fate[row] == SHOWN &&
		    share_of(selection, samples_of(tree, row)) < thresholds[step])
			tree->fate[row] = LEFT_OUT;
	return thresholds[step];
}

/* A row's parent is the smallest shown row that is above nearly all of it. */
static void link_rows(Tree *tree)
{
	for (int row = 0; row < tree->count; row++) {
		tree->children_samples[row] = tree->largest_child[row] = 0;
		if (tree->fate[row] != SHOWN)
			continue;
		uint64_t samples = samples_of(tree, row);
		int parent = row - 1;
		while (parent != NO_PARENT &&
		       (tree->fate[parent] != SHOWN ||
			tree->candidates->above[parent][row] < NESTED * samples))
			parent--;
		tree->parent[row] = parent;
		if (parent == NO_PARENT)
			continue;
		tree->children_samples[parent] += samples;
		tree->largest_child[parent] = MAX(tree->largest_child[parent], samples);
	}
}

static bool has_shown_sibling(const Tree *tree, int row)
{
	const Candidate *at = tree->candidates->at;
	for (int other = 0; other < tree->count; other++)
		if (other != row && tree->fate[other] == SHOWN &&
		    at[other].site->frame->function == at[row].site->frame->function &&
		    !tree->candidates->above[row][other])
			return true;
	return false;
}

static void drop_trunk(Tree *tree)
{
	link_rows(tree);
	for (int row = 0; row < tree->count; row++)
		if (tree->fate[row] == SHOWN &&
		    samples_of(tree, row) >= NEARLY_ALL * tree->candidates->at[row].tier_samples &&
		    tree->children_samples[row] >= EXPLAINED * samples_of(tree, row) &&
		    !has_shown_sibling(tree, row))
			tree->fate[row] = STOOD_FOR;
}

/* A row's samples beyond those of its largest child. A step of a recursion, or from one nameless
 * function to another, gives the reader little to go on, and counts for less. */
static double added_by(const Tree *tree, int row)
{
	const RankedRow *site = tree->candidates->at[row].site;
	bool says_little =
		site->callee && (site->callee->function == site->frame->function ||
				 (is_nameless(site->frame) && is_nameless(site->callee)));
	return (samples_of(tree, row) - tree->largest_child[row]) * (says_little ? 0.2 : 1);
}

static void fold_to_fit(Tree *tree)
{
	for (;;) {
		link_rows(tree);
		int shown = 0, least = 0;
		double least_added = INFINITY;
		for (int row = 0; row < tree->count; row++) {
			if (tree->fate[row] != SHOWN)
				continue;
			shown++;
			double added = added_by(tree, row);
			if (added <= least_added) {
				least_added = added;
				least = row;
			}
		}
		if (shown <= OUTLINE_MAX_ROWS)
			return;
		tree->fate[least] = LEFT_OUT;
	}
}

static void add_children(Outline *outline, const Tree *tree, int parent, uint32_t indent)
{
	for (int row = parent + 1; row < tree->count; row++) {
		if (tree->fate[row] != SHOWN || tree->parent[row] != parent)
			continue;
		OutlineRow shown = { tree->candidates->at[row].site, indent,
				     tree->largest_child[row] > 0 };
		g_array_append_val(outline->rows, shown);
		add_children(outline, tree, row, indent + 1);
	}
}

/* Nothing records which task holds a lock, but it is most likely further on in the same function.
 */
static const RankedRow *likely_holder(const Outline *outline, const RankedRow *waiter,
				      const Selection *selection)
{
	static const char *const locks[] = { "sync.(*Mutex).*Lock", "*__aenter__", "*acquire",
					     NULL };
	if (!waiter->callee || !matches_any(locks, waiter->callee->function))
		return NULL;
	for_each (RankedRow, site, outline->sites->rows)
		if (site->frame->function == waiter->frame->function &&
		    site->frame->file == waiter->frame->file &&
		    site->frame->line > waiter->frame->line)
			return site->samples >= HELD * selection->shots &&
					       site->fraction < outline->threshold
				       ? site
				       : NULL;
	return NULL;
}

/* It is one task among all those that it holds up, and so too small to be shown otherwise. */
static void add_likely_holder(Outline *outline, const Selection *selection)
{
	for (guint i = 0; i < outline->rows->len && outline->rows->len < OUTLINE_MAX_ROWS; i++) {
		OutlineRow waiter = *outline_row(outline, i);
		OutlineRow holder = { waiter.has_children
					      ? NULL
					      : likely_holder(outline, waiter.site, selection),
				      waiter.indent };
		if (holder.site) {
			g_array_insert_val(outline->rows, i + 1, holder);
			return;
		}
	}
}

static void count_left_out(Outline *outline, const Tree *tree, const Selection *selection)
{
	uint64_t largest = tree->candidates->largest_rejected;
	outline->left_out = tree->candidates->rejected;
	for (int row = 0; row < tree->count; row++)
		if (tree->fate[row] == LEFT_OUT) {
			outline->left_out++;
			largest = MAX(largest, samples_of(tree, row));
		}
	outline->largest_left_out = share_of(selection, largest);
}

Outline *outline_new(const Selection *selection, const Tier *tiers)
{
	Outline *outline = g_new0(Outline, 1);
	outline->sites = rank(selection, RANK_BY_SITE);
	outline->rows = g_array_new(FALSE, FALSE, sizeof(OutlineRow));

	double smallest = thresholds[G_N_ELEMENTS(thresholds) - 1] * selection->samples;
	uint64_t supported = selection->samples < TINY_RUN_SAMPLES ? 1 : MIN_SAMPLES;
	g_autofree Candidates *candidates =
		find_candidates(selection, outline->sites, tiers, MAX(ceil(smallest), supported));
	Tree tree = { candidates, candidates->count };
	merge_same_samples(&tree);
	outline->threshold = leave_out_small_rows(&tree, selection);
	drop_trunk(&tree);
	fold_to_fit(&tree);
	add_children(outline, &tree, NO_PARENT, 0);
	if (is_of_tasks(selection->profile))
		add_likely_holder(outline, selection);
	count_left_out(outline, &tree, selection);
	find_what_rows_mostly_do(outline, selection, tiers);
	return outline;
}

void outline_free(Outline *outline)
{
	if (!outline)
		return;
	ranking_free(outline->sites);
	g_array_unref(outline->rows);
	g_free(outline);
}
