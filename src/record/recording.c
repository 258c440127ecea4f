#include "record/recording.h"

#include <math.h>
#include <string.h>

#include "image/kept_names.h"
#include "profile/value_set.h"

ThreadRecord *thread_record_new(ProcessRecord *process, pid_t tid)
{
	ThreadRecord *record = g_rc_box_new0(ThreadRecord);
	record->process = g_rc_box_acquire(process);
	record->tid = tid;
	return record;
}

static void thread_record_clear(void *box)
{
	ThreadRecord *record = box;
	process_record_release(record->process);
	g_free(record->script_name);
	g_free(record->signal_cause);
}

void thread_record_release(ThreadRecord *record)
{
	g_rc_box_release_full(record, thread_record_clear);
}

static Question futex_question(const WaitRecord *record)
{
	return (Question){ ABOUT_VARIABLE,
			   record->wait.resource.address - record->futex_home.bias };
}

WaitRecord *wait_record_new(Wait wait, AddressSpace *space)
{
	WaitRecord *record = g_rc_box_new0(WaitRecord);
	record->wait = wait;
	LoadedImage home;
	if (space && wait.resource.address &&
	    address_space_image_at(space, wait.resource.address, &home)) {
		record->futex_home = home;
		kept_names_hold(home.image, futex_question(record));
	}
	return record;
}

static void wait_record_clear(void *box)
{
	WaitRecord *record = box;
	wait_clear(&record->wait);
	g_clear_pointer(&record->trust_in_kind, g_rc_box_release);
	g_clear_pointer(&record->trust_in_resource, g_rc_box_release);
	if (record->futex_home.image)
		kept_names_release(record->futex_home.image, futex_question(record));
}

void wait_record_release(WaitRecord *record)
{
	g_rc_box_release_full(record, wait_record_clear);
}

PartyRecord *party_record_copy(const PartyRecord *borrowed)
{
	PartyRecord *record = g_rc_box_new(PartyRecord);
	*record = (PartyRecord){ borrowed->party, acquire_if_any(borrowed->wait),
				 acquire_if_any(borrowed->awaited) };
	record->party.name = g_strdup(borrowed->party.name);
	return record;
}

bool party_records_equal(const PartyRecord *a, const PartyRecord *b)
{
	const Party *x = &a->party, *y = &b->party;
	return a->wait == b->wait && a->awaited == b->awaited && x->role == y->role &&
	       x->pid == y->pid && x->tid == y->tid && x->is_decisive == y->is_decisive &&
	       x->has_state == y->has_state && x->state == y->state && !g_strcmp0(x->name, y->name);
}

static void party_record_clear(void *box)
{
	PartyRecord *record = box;
	g_free((char *)record->party.name);
	g_clear_pointer(&record->wait, wait_record_release);
	g_clear_pointer(&record->awaited, party_record_release);
}

void party_record_release(PartyRecord *record)
{
	g_rc_box_release_full(record, party_record_clear);
}

ScriptLines *script_lines_new(RawStack *frames, ProcessRecord *shell, ScriptLines *outer)
{
	ScriptLines *lines = g_rc_box_new(ScriptLines);
	*lines = (ScriptLines){ frames, g_rc_box_acquire(shell), acquire_if_any(outer) };
	return lines;
}

static void script_lines_clear(void *box)
{
	ScriptLines *lines = box;
	raw_stack_release(lines->frames);
	process_record_release(lines->shell);
	g_clear_pointer(&lines->outer, script_lines_release);
}

void script_lines_release(ScriptLines *lines)
{
	g_rc_box_release_full(lines, script_lines_clear);
}

static guint stack_hash(const void *stack)
{
	return ((const RawStack *)stack)->hash;
}

static gboolean stacks_equal(const void *first, const void *second)
{
	const RawStack *a = first, *b = second;
	return a->end == b->end && a->count == b->count && a->subject.kind == b->subject.kind &&
	       a->subject.trust == b->subject.trust &&
	       !g_strcmp0(a->subject.path, b->subject.path) &&
	       !memcmp(a->locations, b->locations, a->count * sizeof *a->locations);
}

static Question code_question(const Location *location)
{
	return (Question){ ABOUT_CODE, location->address };
}

static void raw_stack_clear(void *box)
{
	RawStack *stack = box;
	g_hash_table_remove(stack->pool, stack);
	g_hash_table_unref(stack->pool);
	g_free(stack->subject.path);
	g_clear_pointer(&stack->subject.trust, g_rc_box_release);
	for (uint32_t i = 0; i < stack->count; i++) {
		if (stack->locations[i].image)
			kept_names_release(stack->locations[i].image,
					   code_question(&stack->locations[i]));
		g_clear_pointer(&stack->locations[i].values, value_set_release);
	}
}

void raw_stack_release(RawStack *stack)
{
	g_rc_box_release_full(stack, raw_stack_clear);
}

static RawStack *intern_stack(Recording *recording, const Location *locations, uint32_t count,
			      StackEnd end, FileSubject subject)
{
	RawStack *stack = g_rc_box_alloc(sizeof *stack + count * sizeof *locations);
	*stack = (RawStack){ .hash = end + g_str_hash(subject.path ?: "") +
				     g_direct_hash(subject.trust),
			     .end = end,
			     .subject = subject,
			     .count = count };
	for (uint32_t i = 0; i < count; i++) {
		stack->locations[i] = locations[i];
		stack->hash = stack->hash * 31 + (guint)(locations[i].address ^
							 (uintptr_t)locations[i].named ^
							 (uintptr_t)locations[i].values);
	}
	RawStack *known = g_hash_table_lookup(recording->stacks, stack);
	if (known) {
		g_rc_box_release(stack);
		return g_rc_box_acquire(known);
	}
	for (uint32_t i = 0; i < count; i++) {
		if (locations[i].image)
			kept_names_hold(locations[i].image, code_question(&locations[i]));
		stack->locations[i].values = acquire_if_any(locations[i].values);
	}
	stack->subject.path = g_strdup(subject.path);
	stack->subject.trust = acquire_if_any(subject.trust);
	stack->pool = g_hash_table_ref(recording->stacks);
	g_hash_table_add(stack->pool, stack);
	return stack;
}

RawStack *recording_stack(Recording *recording, const Location *locations, uint32_t count,
			  StackEnd end)
{
	return intern_stack(recording, locations, count, end, (FileSubject){ 0 });
}

RawStack *recording_stack_about(Recording *recording, const RawStack *stack, FileSubject subject)
{
	return intern_stack(recording, stack->locations, stack->count, stack->end, subject);
}

RawStack *recording_stack_without_values(Recording *recording, const RawStack *stack)
{
	g_autofree Location *locations =
		g_memdup2(stack->locations, stack->count * sizeof(Location));
	for (uint32_t i = 0; i < stack->count; i++)
		locations[i].values = NULL;
	return intern_stack(recording, locations, stack->count, stack->end, stack->subject);
}

void row_set_party(Row *row, PartyRecord *party)
{
	PartyRecord *old = row->party;
	row->party = acquire_if_any(party);
	g_clear_pointer(&old, party_record_release);
}

void row_set_setting(Row *row, char *title, ScriptLines *lines)
{
	g_clear_pointer(&row->title, g_ref_string_release);
	g_clear_pointer(&row->lines, script_lines_release);
	row->title = title ? g_ref_string_acquire(title) : NULL;
	row->lines = acquire_if_any(lines);
}

static void row_clear(void *box)
{
	Row *row = box;
	thread_record_release(row->thread);
	g_clear_pointer(&row->stack, raw_stack_release);
	g_clear_pointer(&row->wait, wait_record_release);
	g_clear_pointer(&row->kernel.frames, raw_stack_release);
	row_set_party(row, NULL);
	row_set_setting(row, NULL, NULL);
}

void row_release(Row *row)
{
	g_rc_box_release_full(row, row_clear);
}

TaskSite *task_site_copy(const TaskSite *borrowed)
{
	TaskSite *site = g_rc_box_new(TaskSite);
	*site = *borrowed;
	site->process = g_rc_box_acquire(site->process);
	site->stack = g_rc_box_acquire(site->stack);
	site->creator = acquire_if_any(site->creator);
	site->reason = g_strdup(site->reason);
	return site;
}

static void task_site_clear(void *box)
{
	TaskSite *site = box;
	process_record_release(site->process);
	raw_stack_release(site->stack);
	g_clear_pointer(&site->creator, raw_stack_release);
	g_free(site->reason);
}

void task_site_release(TaskSite *site)
{
	g_rc_box_release_full(site, task_site_clear);
}

Recording *recording_new(bool has_windows)
{
	Recording *recording = g_new0(Recording, 1);
	recording->shots = g_array_new(FALSE, FALSE, sizeof(Shot));
	recording->rows = g_ptr_array_new();
	recording->task_rows = g_array_new(FALSE, FALSE, sizeof(TaskRow));
	recording->undecided =
		has_windows ? g_ptr_array_new_with_free_func((GDestroyNotify)row_release) : NULL;
	recording->stacks = g_hash_table_new(stack_hash, stacks_equal);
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
