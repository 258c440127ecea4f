/* The tree of both runs' stacks. It is split from the root down, and only where it is wide enough
 * to see, so that it does not grow with the number of stacks. */
#include "analysis/rank.h"
#include "diff/rows.h"
#include "print/labels.h"

/* Of the two runs' shares together */
static const double THINNEST = 0.001;

/* A stack of one run, as far as the tree has followed it. */
typedef struct {
	const Stack *stack;
	int side;
	uint32_t frames_left;
	bool has_gap; /* it is incomplete, and has yet to pass the box that says so */
	bool is_of_script;
} Descent;

typedef struct {
	DiffRow row;
	GArray *descents;
} Branch;

/* Between a script's frames, the interpreter's would only hide the change. */
static const FrameName *descend(const Diff *diff, Descent *descent, const Frame **frame)
{
	static const FrameName gap = { INCOMPLETE_LABEL };
	if (descent->has_gap) {
		descent->has_gap = false;
		return &gap;
	}
	while (descent->frames_left) {
		*frame = descent->stack->frames[--descent->frames_left];
		if (!descent->is_of_script || !is_interpreter_frame(*frame))
			return &diff->runs[descent->side].names[(*frame)->id];
	}
	return NULL;
}

static void add_samples(const Diff *diff, DiffRow *row, int side, uint64_t samples)
{
	DiffSide *counted = &row->sides[side];
	counted->samples += samples;
	counted->fraction = share_of(diff->runs[side].selection, counted->samples);
	counted->seconds = counted->fraction * diff->runs[side].ranked_seconds;
}

static KeyedRows *branch_out(const Diff *diff, const GArray *descents)
{
	KeyedRows *branches = keyed_rows_new(sizeof(Branch));
	for (guint i = 0; i < descents->len; i++) {
		Descent descent = g_array_index(descents, Descent, i);
		const Frame *frame = NULL;
		const FrameName *name = descend(diff, &descent, &frame);
		if (!name)
			continue;
		Branch *branch = keyed_row(branches, KEY(WORD(name->function), WORD(name->scope)));
		branch->descents = branch->descents ?: g_array_new(FALSE, FALSE, sizeof(Descent));
		g_array_append_val(branch->descents, descent);
		branch->row.name = name->function;
		branch->row.sides[descent.side].frame = frame;
		add_samples(diff, &branch->row, descent.side,
			    diff->runs[descent.side].selection->stack_samples[descent.stack->id]);
	}
	return branches;
}

/* Each new box has its stacks put at the end of the queue. */
static void add_children(const Diff *diff, GArray *boxes, uint32_t parent, GQueue *queue)
{
	g_autoptr(GArray) descents = g_queue_pop_head(queue);
	g_autoptr(KeyedRows) branches = branch_out(diff, descents);
	DiffBox rest = { .parent = parent };
	for_each (Branch, branch, branches->rows) {
		const DiffSide *sides = branch->row.sides;
		if (sides[BEFORE].fraction + sides[AFTER].fraction >= THINNEST) {
			g_array_append_vals(boxes, &(DiffBox){ branch->row, parent }, 1);
			g_queue_push_tail(queue, branch->descents);
			continue;
		}
		rest.thin_boxes++;
		for (int side = 0; side < SIDES; side++)
			add_samples(diff, &rest.row, side, sides[side].samples);
		g_array_unref(branch->descents);
	}
	if (rest.thin_boxes) {
		g_array_append_val(boxes, rest);
		g_queue_push_tail(queue, g_array_new(FALSE, FALSE, sizeof(Descent)));
	}
}

static void add_stacks(const Diff *diff, int side, DiffRow *root, GArray *descents)
{
	const Selection *selection = diff->runs[side].selection;
	add_samples(diff, root, side, selection->samples);
	for_each (Stack, stack, selection->profile->stacks) {
		Descent descent = { stack, side, stack->depth, stack->end != END_ROOT,
				    find_self_frames(stack).innermost_script < stack->depth };
		if (selection->stack_samples[stack->id])
			g_array_append_val(descents, descent);
	}
}

GArray *diff_boxes(const Diff *diff)
{
	DiffBox root = { 0 };
	GArray *descents = g_array_new(FALSE, FALSE, sizeof(Descent));
	for (int side = 0; side < SIDES; side++)
		add_stacks(diff, side, &root.row, descents);
	GArray *boxes = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(DiffBox)), &root, 1);
	GQueue queue = G_QUEUE_INIT;
	g_queue_push_tail(&queue, descents);
	for (uint32_t parent = 0; parent < boxes->len; parent++)
		add_children(diff, boxes, parent, &queue);

	double deviations = diff_deviations_needed(boxes->len);
	for (guint i = 0; i < boxes->len; i++)
		diff_measure_row(diff, &g_array_index(boxes, DiffBox, i).row, deviations);
	return boxes;
}
