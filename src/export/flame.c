#include "export/flame.h"

#include <string.h>

#include "export/export.h"

typedef struct {
	Flame *flame;
	RankKey by;
	const FlameLabel **frame_labels; /* by frame id; NULL until needed */
} Builder;

char *drawable(const char *text)
{
	g_autofree char *shown = printable(text);
	GString *allowed = g_string_new(shown);
	g_string_replace(allowed, "\uFFFE", "\\ufffe", 0);
	g_string_replace(allowed, "\uFFFF", "\\uffff", 0);
	return g_string_free(allowed, FALSE);
}

static void label_free(void *label)
{
	g_free((char *)((FlameLabel *)label)->text);
	g_free(label);
}

static const FlameLabel *intern_label(Flame *flame, const char *text, const Frame *frame)
{
	g_autofree char *shown = drawable(text);
	FlameLabel *label = g_hash_table_lookup(flame->labels, shown);
	if (!label) {
		label = g_new(FlameLabel, 1);
		*label = (FlameLabel){ g_steal_pointer(&shown), frame };
		g_hash_table_insert(flame->labels, (char *)label->text, label);
	}
	return label;
}

static char *frame_text(const Frame *frame, RankKey by)
{
	if (by == RANK_BY_MODULE && frame->module && frame->module->name)
		return g_strdup(frame->module->name);
	if (by == RANK_BY_MODULE && frame->language != LANGUAGE_NATIVE)
		return g_strdup_printf("[%s]", language_names[frame->language]);
	if (by == RANK_BY_LINE && frame->file && frame->line) {
		g_autofree char *file = g_path_get_basename(frame->file);
		return g_strdup_printf("%s (%s:%u)", frame->function, file, frame->line);
	}
	return g_strdup(frame->function);
}

static const FlameLabel *frame_label(Builder *builder, const Frame *frame)
{
	const FlameLabel **label = &builder->frame_labels[frame->id];
	if (!*label) {
		g_autofree char *text = frame_text(frame, builder->by);
		*label = intern_label(builder->flame, text, frame);
	}
	return *label;
}

static void add_path(Builder *builder, const char *root, const Stack *stack, uint64_t samples)
{
	Flame *flame = builder->flame;
	FlamePath *path = g_malloc(sizeof *path + (stack->depth + 2) * sizeof *path->labels);
	uint32_t depth = 0;
	if (root)
		path->labels[depth++] = intern_label(flame, root, NULL);
	if (stack->end != END_ROOT)
		path->labels[depth++] = intern_label(flame, INCOMPLETE_LABEL, NULL);
	for (uint32_t i = stack->depth; i-- > 0;) {
		const FlameLabel *label = frame_label(builder, stack->frames[i]);
		if (builder->by != RANK_BY_MODULE || !depth || path->labels[depth - 1] != label)
			path->labels[depth++] = label;
	}
	path->depth = depth;
	path->samples = samples;
	flame->samples += samples;
	g_ptr_array_add(flame->paths, path);
}

static void add_paths_under_roots(Builder *builder, const Selection *selection)
{
	g_autoptr(GArray) totals = total_ranked_samples(selection);
	for (guint i = 0; i < totals->len; i++) {
		const SampleTotal *total = &g_array_index(totals, SampleTotal, i);
		const ProfileThread *thread = total->sample->thread;
		g_autofree char *root = builder->by == RANK_BY_THREAD
						? thread_title(thread)
						: process_title(thread->process);
		add_path(builder, root, total->sample->stack, total->count);
	}
}

uint32_t flame_shared_depth(const FlamePath *a, const FlamePath *b)
{
	uint32_t depth = 0;
	while (depth < a->depth && depth < b->depth && a->labels[depth] == b->labels[depth])
		depth++;
	return depth;
}

static int compare_paths(const void *left, const void *right)
{
	const FlamePath *a = *(FlamePath *const *)left, *b = *(FlamePath *const *)right;
	uint32_t shared = flame_shared_depth(a, b);
	if (shared == a->depth || shared == b->depth)
		return COMPARE(a->depth, b->depth);
	return strcmp(a->labels[shared]->text, b->labels[shared]->text);
}

/* Stacks that differ only in their addresses have the same labels. */
static void sort_and_merge(GPtrArray *paths)
{
	g_ptr_array_sort(paths, compare_paths);
	FlamePath **all = (FlamePath **)paths->pdata;
	guint kept = 0;
	for (guint i = 0; i < paths->len; i++) {
		FlamePath *path = g_steal_pointer(&all[i]);
		if (kept && compare_paths(&all[kept - 1], &path) == 0) {
			all[kept - 1]->samples += path->samples;
			g_free(path);
		} else {
			all[kept++] = path;
		}
	}
	g_ptr_array_set_size(paths, (int)kept);
}

Flame *flame_new(const Report *report)
{
	const Profile *profile = as_viewed(report->profile, report->view);
	Flame *flame = g_new0(Flame, 1);
	flame->paths = g_ptr_array_new_with_free_func(g_free);
	flame->labels = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, label_free);

	g_autoptr(Selection) selection = select_samples(profile, report->view);
	g_autofree const FlameLabel **labels = g_new0(const FlameLabel *, profile->frames->len);
	Builder builder = { flame, report->view->by, labels };
	if (builder.by == RANK_BY_THREAD || builder.by == RANK_BY_PROCESS) {
		add_paths_under_roots(&builder, selection);
	} else {
		for_each (Stack, stack, profile->stacks)
			if (selection->stack_samples[stack->id])
				add_path(&builder, NULL, stack,
					 selection->stack_samples[stack->id]);
	}
	sort_and_merge(flame->paths);
	return flame;
}

void flame_free(Flame *flame)
{
	g_ptr_array_unref(flame->paths);
	g_hash_table_unref(flame->labels);
	g_free(flame);
}
