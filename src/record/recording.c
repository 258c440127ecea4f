#include "record/recording.h"

#include <math.h>

Recording *recording_new(bool has_windows)
{
	Recording *recording = g_new0(Recording, 1);
	recording->shots = g_array_new(FALSE, FALSE, sizeof(Shot));
	recording->rows = g_ptr_array_new();
	recording->task_rows = g_array_new(FALSE, FALSE, sizeof(TaskRow));
	recording->undecided =
		has_windows ? g_ptr_array_new_with_free_func((GDestroyNotify)row_release) : NULL;
	recording->stacks = raw_stack_pool_new();
	return recording;
}

void recording_free(Recording *recording)
{
	recording_clear(recording);
	g_array_unref(recording->shots);
	g_ptr_array_unref(recording->rows);
	g_array_unref(recording->task_rows);
	g_clear_pointer(&recording->undecided, g_ptr_array_unref);
	g_hash_table_unref(recording->stacks);
	g_free(recording);
}

RawStack *recording_stack(Recording *recording, const Location *locations, uint32_t count,
			  StackEnd end)
{
	return raw_stack_intern(recording->stacks, locations, count, end, (FileSubject){ 0 });
}

RawStack *recording_stack_about(Recording *recording, const RawStack *stack, FileSubject subject)
{
	return raw_stack_intern(recording->stacks, stack->locations, stack->count, stack->end,
				subject);
}

RawStack *recording_stack_without_values(Recording *recording, const RawStack *stack)
{
	g_autofree Location *locations =
		g_memdup2(stack->locations, stack->count * sizeof(Location));
	for (uint32_t i = 0; i < stack->count; i++)
		locations[i].values = NULL;
	return raw_stack_intern(recording->stacks, locations, stack->count, stack->end,
				stack->subject);
}

Shot *shot_at(const Recording *recording, uint32_t index)
{
	return &g_array_index(recording->shots, Shot, index);
}

void recording_begin_shot(Recording *recording, int64_t time_ns)
{
	Shot shot = { time_ns, 1 };
	g_array_append_val(recording->shots, shot);
}

void recording_weigh_shots(Recording *recording, double newest, double more_for_last)
{
	guint count = recording->shots->len;
	shot_at(recording, count - 1)->weight = newest;
	shot_at(recording, MAX(count, 2) - 2)->weight += more_for_last;
}

static void count_shot(Recording *recording, uint32_t index)
{
	recording->counted_shots += !shot_at(recording, index)->counts;
	shot_at(recording, index)->counts = true;
}

void recording_count_newest(Recording *recording)
{
	if (!recording->undecided)
		count_shot(recording, recording->shots->len - 1);
}

Row *recording_add_row(Recording *recording, ThreadRecord *thread, ThreadState state)
{
	uint32_t shot = recording->shots->len - 1;
	Row *row = g_rc_box_new(Row);
	*row = (Row){
		shot,
		1,
		shot_at(recording, shot)->time_ns,
		g_rc_box_acquire(thread),
		.state = state,
		.window = NO_WINDOW,
		.undecided = recording->undecided != NULL,
	};
	g_ptr_array_add(recording->rows, row);
	if (row->undecided) {
		g_ptr_array_add(recording->undecided, g_rc_box_acquire(row));
		shot_at(recording, shot)->undecided_rows++;
	} else {
		count_shot(recording, shot);
	}
	return row;
}

Row *recording_repeat_row(Recording *recording, Row *last, WaitRecord *wait, PartyRecord *party)
{
	uint32_t shot = recording->shots->len - 1;
	if (!recording->undecided && last->count && last->shot + last->count == shot &&
	    last->wait == wait && last->party == party) {
		last->count++;
		count_shot(recording, shot);
		return last;
	}
	Row *row = recording_add_row(recording, last->thread, last->state);
	row->is_continued = true;
	row->stack = g_rc_box_acquire(last->stack);
	row->wait = acquire_if_any(wait);
	row->kernel = (KernelSide){ last->kernel.wchan, acquire_if_any(last->kernel.frames) };
	row->syscall = last->syscall;
	row_set_party(row, party);
	row_set_setting(row, last->title, last->lines);
	return row;
}

void recording_add_tasks(Recording *recording, TaskSite *site)
{
	GArray *rows = recording->task_rows;
	uint32_t shot = recording->shots->len - 1;
	TaskRow *last =
		site->last_row < rows->len ? &g_array_index(rows, TaskRow, site->last_row) : NULL;
	if (last && last->site == site && last->tasks == site->tasks &&
	    last->shot + last->count == shot) {
		last->count++;
		return;
	}
	site->last_row = rows->len;
	g_array_append_vals(rows, &(TaskRow){ shot, 1, site->tasks, g_rc_box_acquire(site) }, 1);
}

static void keep_task_rows(GArray *rows, const uint32_t *picked_before)
{
	guint kept = 0;
	for (guint i = 0; i < rows->len; i++) {
		TaskRow row = g_array_index(rows, TaskRow, i);
		row.count = picked_before[row.shot + row.count] - picked_before[row.shot];
		row.shot = picked_before[row.shot];
		if (row.count)
			g_array_index(rows, TaskRow, row.site->last_row = kept++) = row;
		else
			task_site_release(row.site);
	}
	g_array_set_size(rows, kept);
}

void recording_decide(Recording *recording, Row *row, bool keep)
{
	row->undecided = false;
	shot_at(recording, row->shot)->undecided_rows--;
	if (keep)
		count_shot(recording, row->shot);
	else
		row->count = 0;
}

/* `picked_before` is as recording_pick_shots gives it. */
static void keep_shots(Recording *recording, const uint32_t *picked_before)
{
	guint kept = 0;
	for_each (Row, row, recording->rows) {
		if (row->count) {
			row->count =
				picked_before[row->shot + row->count] - picked_before[row->shot];
			row->shot = picked_before[row->shot];
		}
		if (row->count)
			recording->rows->pdata[kept++] = row;
		else
			row_release(row);
	}
	g_ptr_array_set_size(recording->rows, (gint)kept);
	keep_task_rows(recording->task_rows, picked_before);

	recording->counted_shots = kept = 0;
	for (guint i = 0; i < recording->shots->len; i++) {
		if (picked_before[i + 1] == picked_before[i])
			continue;
		recording->counted_shots += shot_at(recording, i)->counts;
		*shot_at(recording, kept++) = *shot_at(recording, i);
	}
	g_array_set_size(recording->shots, kept);
}

/* Keeps one in `step` of the shots that count or still may. */
static void keep_every(Recording *recording, uint32_t step, uint32_t phase)
{
	g_autofree uint32_t *picked_before = g_new0(uint32_t, recording->shots->len + 1);
	for (guint i = 0; i < recording->shots->len; i++) {
		const Shot *shot = shot_at(recording, i);
		bool picked = (shot->counts || shot->undecided_rows) && phase++ % step == 0;
		picked_before[i + 1] = picked_before[i] + picked;
	}
	keep_shots(recording, picked_before);
}

void recording_halve(Recording *recording, bool keep_first)
{
	/* Whichever of two neighbours is kept then stands for both. */
	for (guint i = 1; i < recording->shots->len; i += 2) {
		Shot *first = shot_at(recording, i - 1), *second = shot_at(recording, i);
		if (first->counts && second->counts)
			first->weight = second->weight = (first->weight + second->weight) / 2;
	}
	keep_every(recording, 2, !keep_first);
}

void recording_compact(Recording *recording)
{
	keep_every(recording, 1, 0);
}

void recording_keep_between(Recording *recording, uint32_t first_shot, uint32_t end_shot)
{
	g_autofree uint32_t *picked_before = g_new(uint32_t, recording->shots->len + 1);
	for (guint i = 0; i <= recording->shots->len; i++)
		picked_before[i] = CLAMP(i, first_shot, end_shot) - first_shot;
	for_each (Row, row, recording->rows)
		row->is_continued |= row->shot < first_shot;
	keep_shots(recording, picked_before);
}

void recording_clear(Recording *recording)
{
	recording_keep_between(recording, 0, 0);
}

uint32_t recording_count_settled(const Recording *recording)
{
	for_each (const Row, row, recording->rows)
		if (row->count && !row->stack)
			return row->shot;
	return recording->shots->len;
}

static double counted_weight(const Shot *shot)
{
	return shot->counts ? shot->weight : 0;
}

uint32_t *recording_pick_shots(const Recording *recording, uint32_t wanted)
{
	double picks = MIN(wanted, recording->counted_shots), total = 0, passed = 0;
	for (guint i = 0; i < recording->shots->len; i++)
		total += counted_weight(shot_at(recording, i));
	uint32_t *picked_before = g_new0(uint32_t, recording->shots->len + 1);
	for (guint i = 0; total > 0 && i < recording->shots->len; i++) {
		passed += counted_weight(shot_at(recording, i));
		picked_before[i + 1] = (uint32_t)lround(passed * picks / total);
	}
	return picked_before;
}
