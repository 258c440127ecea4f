#include "record/sampler.h"

#include <string.h>

#include "analysis/wait_purpose.h"
#include "wait/kernel_side.h"
#include "wait/poll_sets.h"
#include "wait/waiting.h"

/* Where each client has a thread, to follow them all would cost much and explain nothing. */
enum { MOST_THREADS_TO_FOLLOW_CLIENTS = 8 };
enum { MOST_THREADS_TO_SEARCH = 256 };
#define SHORTEST_SEARCH_NS (30 * NS_PER_US)
#define LAST_SEARCH_NS (200 * NS_PER_MS)

void waits_init(Waits *waits)
{
	*waits = (Waits){ socket_table_new(), poll_sets_new() };
}

void waits_clear(Waits *waits)
{
	socket_table_free(waits->sockets);
	poll_sets_free(waits->poll_sets);
}

/* In an ordinary sleep, they say no more than the system call does. */
RawStack *read_kernel_frames(WatchedThread *thread, const TaskStat *stat)
{
	Sampler *sampler = thread->process->sampler;
	if (stat->state != 'D' || sampler->waits.kernel_stacks_are_denied)
		return NULL;
	g_auto(GStrv) functions = read_kernel_stack(&thread->task);
	sampler->waits.kernel_stacks_are_denied = !functions && errno == EACCES;
	guint count = functions ? g_strv_length(functions) : 0;
	g_autofree Location *locations = g_new0(Location, count);
	for (guint i = 0; i < count; i++)
		locations[i].named =
			frame_pool_add(sampler->pool, &(Frame){ .function = functions[i],
								.full_name = functions[i],
								.language = LANGUAGE_KERNEL });
	return count ? recording_stack(sampler->recording, locations, count, END_ROOT) : NULL;
}

static const Frame *innermost_script_frame(const RawStack *stack)
{
	for (uint32_t i = 0; stack && i < stack->count; i++)
		if (stack->locations[i].named && is_script_frame(stack->locations[i].named))
			return stack->locations[i].named;
	return NULL;
}

static void name_joined_thread(WatchedThread *thread, Wait *wait)
{
	WatchedProcess *process = thread->process;
	pid_t tid = outer_tid(process, wait->lead.id);
	g_auto(Task) task = task_of(process->record->pid, tid);
	TaskStat stat;
	if (thread->task.is_dead)
		wait->resource.label = g_strdup_printf("thread %d", tid);
	else if (task_read_stat(&task, &stat))
		wait->resource.label = g_strdup_printf("thread %d (%s)", tid, stat.name);
}

/* libgomp sleeps on this value for a lock, and on others at a barrier. */
static bool is_openmp_lock(const Program *program, const Wait *wait, uint64_t pc)
{
	if ((uint32_t)syscall_argument(&wait->call, THIRD) != UINT32_MAX)
		return false;
	const Mapping *code = address_space_mapping_at(program->space, pc);
	return code && strstr(code->path, "/libgomp");
}

static void explain_script_futex(const WatchedProcess *process, const Frame *script, Wait *wait)
{
	if (runtime_is_global_lock(process->program.runtime, wait->resource.address, script)) {
		wait->resource.kind = RESOURCE_INTERPRETER_LOCK;
		wait->resource.label = g_strdup("the interpreter's global lock");
		wait->lead = (Lead){ LEAD_INTERPRETER };
	} else if (script && script->language == LANGUAGE_PYTHON &&
		   python_purpose(script) == FUTEX_FOR_UNKNOWN &&
		   process->threads.all->len <= MOST_THREADS_TO_SEARCH) {
		wait->lead.kind = LEAD_SCRIPT_LOCK;
	}
}

static void explain_runtime_lock(WatchedThread *thread, Wait *wait)
{
	EngineLock lock;
	g_autoptr(GString) label = g_string_new(NULL);
	if (!runtime_awaited_lock(thread->process->program.runtime, inner_tid(thread), &lock,
				  label))
		return;
	wait->kind = WAIT_LOCK;
	wait->resource = (Resource){ .kind = RESOURCE_LOCK,
				     .label = g_strdup(label->str),
				     .address = lock.address };
	wait->lead = (Lead){ LEAD_RUNTIME_LOCK,
			     lock.has_no_time_limit || !syscall_argument(&wait->call, FOURTH),
			     inner_tid(thread) };
}

static Wait explain(WatchedThread *thread, const Row *row, const Syscall *call, uint64_t pc)
{
	WatchedProcess *process = thread->process;
	const Program *program = &process->program;
	const Waits *waits = &process->sampler->waits;
	guint threads = process->threads.all->len;
	WaitContext context = { &thread->task,
				address_space_read,
				program->space,
				waits->sockets,
				thread->task.is_dead ? NULL : waits->poll_sets,
				threads == 1 };
	Wait wait = explain_wait(&context, call, pc);
	if (wait.lead.kind == LEAD_THREAD)
		name_joined_thread(thread, &wait);
	if (wait.resource.kind == RESOURCE_FUTEX && is_openmp_lock(program, &wait, pc))
		wait.resource.kind = RESOURCE_LOCK;
	const Frame *script =
		wait.resource.kind == RESOURCE_FUTEX ? innermost_script_frame(row->stack) : NULL;
	if (script)
		explain_runtime_lock(thread, &wait);
	if (wait.resource.kind == RESOURCE_FUTEX && program->runs_scripts)
		explain_script_futex(process, script, &wait);
	if (brings_requests(&wait.resource) && threads > MOST_THREADS_TO_FOLLOW_CLIENTS)
		wait.lead.kind = LEAD_NONE;
	thread->awaiting.explained_ns = process->sampler->shot_ns;
	return wait;
}

static PartyRecord *party_of(WatchedThread *thread)
{
	WatchedProcess *process = thread->process;
	return pursue(&thread->awaiting.pursuit,
		      &(Waiter){ process->sampler, &thread->task, process });
}

static void set_newest_row(Awaiting *awaiting, Row *row)
{
	Row *old = awaiting->row;
	awaiting->row = acquire_if_any(row);
	g_clear_pointer(&old, row_release);
}

void forget_wait(WatchedThread *thread)
{
	pursuit_begin(&thread->awaiting.pursuit, NULL, 0);
	set_newest_row(&thread->awaiting, NULL);
}

void describe_wait(WatchedThread *thread, Row *row, const Syscall *call, uint64_t pc)
{
	if (row->state != STATE_BLOCKED)
		return;
	row->wait = wait_record_new(explain(thread, row, call, pc), thread->process->program.space);
	row->syscall = syscall_name(row->wait->wait.call.number);
	pursuit_begin(&thread->awaiting.pursuit, row->wait, thread->process->sampler->shot_ns);
	row_set_party(row, party_of(thread));
	set_newest_row(&thread->awaiting, row);
}

/* A set of descriptors is expected to change, and a lock's address is in the call itself. */
bool describes_one_file(const Row *row)
{
	if (!row->wait)
		return false;
	const Wait *wait = &row->wait->wait;
	switch (syscall_traits(wait->call.number)->awaits) {
	case AWAITS_DESCRIPTOR:
	case AWAITS_CONNECTION:
	case AWAITS_FILE_LOCK:
	case AWAITS_PATH:
		return wait->resource.label;
	case AWAITS_POLL:
	case AWAITS_SELECT:
		return wait->resource.label && wait->resource.kind != RESOURCE_POLL_SET &&
		       wait->resource.kind != RESOURCE_REPLY;
	default:
		return false;
	}
}

void weigh_description(WatchedThread *thread, Row *row, uint64_t sp, bool is_late)
{
	const Wait *wait = &row->wait->wait;
	Argument subject = syscall_traits(wait->call.number)->subject;
	uint64_t argument = subject ? syscall_argument(&wait->call, subject) : sp;
	int64_t shot_ns = thread->process->sampler->shot_ns;
	Trust *in_kind =
		meanings_note(&thread->meanings, (MeaningKey){ argument, MEANS_KIND_OF_WAIT },
			      wait->kind, shot_ns);
	row->wait->trust_in_kind = is_late ? g_rc_box_acquire(in_kind) : NULL;
	Trust *in_resource =
		meanings_note(&thread->meanings, (MeaningKey){ argument, MEANS_RESOURCE },
			      g_str_hash(wait->resource.label), shot_ns);
	row->wait->trust_in_resource = is_late ? g_rc_box_acquire(in_resource) : NULL;
}

static bool waits_equal(const Wait *a, const Wait *b)
{
	const PollCounts *x = &a->resource.counts, *y = &b->resource.counts;
	return a->kind == b->kind && a->resource.kind == b->resource.kind &&
	       !g_strcmp0(a->resource.label, b->resource.label) &&
	       !g_strcmp0(a->lead.link, b->lead.link) && x->listeners == y->listeners &&
	       x->clients == y->clients && x->outgoing == y->outgoing && x->replies == y->replies &&
	       x->ignores_client == y->ignores_client;
}

static void renew_if_due(WatchedThread *thread, const Row *last)
{
	Sampler *sampler = thread->process->sampler;
	Pursuit *pursuit = &thread->awaiting.pursuit;
	Wait *old = &pursuit->wait->wait;
	if (!old->lifetime_ns ||
	    sampler->shot_ns - thread->awaiting.explained_ns < old->lifetime_ns ||
	    !thread->process->program.space)
		return;
	int64_t began_ns = now_ns(), tables_ns = socket_table_spent_ns(sampler->waits.sockets);
	if (budget_left_ns(&sampler->waits.renewing, began_ns) <= 0)
		return;
	g_auto(Wait) wait = explain(thread, last, &old->call, 0);
	old->lifetime_ns = wait.lifetime_ns;
	if (!waits_equal(old, &wait)) {
		g_autoptr(WaitRecord) record =
			wait_record_new(wait, thread->process->program.space);
		wait = (Wait){ 0 };
		pursuit_renew(pursuit, record);
	}
	budget_charge(&sampler->waits.renewing,
		      began_ns + socket_table_spent_ns(sampler->waits.sockets) - tables_ns);
}

Row *repeat_wait(WatchedThread *thread, Row *last)
{
	Recording *recording = thread->process->sampler->recording;
	Awaiting *awaiting = &thread->awaiting;
	if (!awaiting->pursuit.wait)
		return recording_repeat_row(recording, last, last->wait, last->party);
	renew_if_due(thread, last);
	Row *row = recording_repeat_row(recording, last, awaiting->pursuit.wait, party_of(thread));
	if (row != awaiting->row)
		set_newest_row(awaiting, row);
	return row;
}

/* The party was the same in the earlier shots of a wait, and so was what an outsider did if it has
 * not left its own wait. */
static bool holds_for_earlier_shots(const PartyRecord *earlier, const PartyRecord *party)
{
	for (; party && party->party.name; earlier = earlier->awaited, party = party->awaited)
		if (!earlier || !party->wait || earlier->wait != party->wait)
			return false;
	return true;
}

static void fill_party(WatchedThread *thread)
{
	Row *row = thread->awaiting.row;
	const Pursuit *pursuit = &thread->awaiting.pursuit;
	bool may_have_news = pursuit->counterpart.is_pending ||
			     (pursuit->party && pursuit->party->party.name) ||
			     (thread->process->sampler->is_finishing && pursuit->wait &&
			      pursuit->wait->wait.lead.link);
	if (!row || !may_have_news)
		return;
	PartyRecord *party = party_of(thread);
	if (party && (row->count == 1 || holds_for_earlier_shots(row->party, party))) {
		row_set_party(row, party);
	} else if (party && !row->party) {
		/* It was found late. Who it is holds for those shots, though not what it does. */
		PartyRecord stateless = { party->party };
		stateless.party.has_state = stateless.party.is_decisive = false;
		row->party = party_record_copy(&stateless);
	}
}

static void fill_parties(Sampler *sampler)
{
	pursuits_set_between_shots(&sampler->pursuits, true);
	for_each (WatchedProcess, process, sampler->processes)
		for_each (WatchedThread, thread, process->threads.all)
			fill_party(thread);
	pursuits_set_between_shots(&sampler->pursuits, false);
}

void search_for_parties(Sampler *sampler, int64_t until_ns)
{
	if (sampler->is_finishing)
		fill_parties(sampler);
	if (!openers_have_orders(sampler->pursuits.openers))
		return;
	int64_t began_ns = now_ns();
	until_ns = sampler->is_finishing
			   ? began_ns + LAST_SEARCH_NS
			   : MIN(until_ns - SHORTEST_SEARCH_NS,
				 began_ns + budget_left_ns(&sampler->waits.searching, began_ns));
	if (until_ns - began_ns < SHORTEST_SEARCH_NS)
		return;
	while (now_ns() < until_ns && pursuits_search(sampler, until_ns))
		fill_parties(sampler);
	budget_charge(&sampler->waits.searching, began_ns);
}
