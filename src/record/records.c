#include "record/records.h"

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

GHashTable *raw_stack_pool_new(void)
{
	return g_hash_table_new(stack_hash, stacks_equal);
}

RawStack *raw_stack_intern(GHashTable *pool, const Location *locations, uint32_t count,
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
	RawStack *known = g_hash_table_lookup(pool, stack);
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
	stack->pool = g_hash_table_ref(pool);
	g_hash_table_add(stack->pool, stack);
	return stack;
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
