#include "record/sampler.h"

#include "process/descriptor.h"
#include "wait/futexes.h"

#define SHORTEST_RECHECK_NS (50 * NS_PER_MS)
/* To read /proc/locks holds up every file lock of the machine for some milliseconds. */
#define WAIT_WORTH_LISTING_NS (200 * NS_PER_MS)
#define LISTING_GAP_NS (10 * NS_PER_S)
/* A socket's timeout shows only through a descriptor of our own, and matters only to a deadlock. */
#define WAIT_WORTH_BORROWING_NS (200 * NS_PER_MS)

void pursuits_init(Pursuits *pursuits)
{
	*pursuits = (Pursuits){ openers_new() };
}

void pursuits_clear(Pursuits *pursuits)
{
	openers_free(pursuits->openers);
	g_free(pursuits->listed_locks);
}

bool pursuits_search(Sampler *sampler, int64_t until_ns)
{
	bool is_complete =
		openers_search(sampler->pursuits.openers, sampler->processes_by_pid, until_ns);
	sampler->pursuits.searches += is_complete;
	return is_complete;
}

void pursuits_set_between_shots(Pursuits *pursuits, bool is_between_shots)
{
	pursuits->is_between_shots = is_between_shots;
}

void pursuit_renew(Pursuit *pursuit, WaitRecord *wait)
{
	WaitRecord *old = pursuit->wait;
	pursuit->wait = acquire_if_any(wait);
	pursuit->recheck_ns = 0;
	g_clear_pointer(&old, wait_record_release);
}

void pursuit_begin(Pursuit *pursuit, WaitRecord *wait, int64_t shot_ns)
{
	pursuit_renew(pursuit, wait);
	g_clear_pointer(&pursuit->party, party_record_release);
	*pursuit = (Pursuit){ pursuit->wait, .began_ns = shot_ns };
}

/* A lock in shared memory can be held in another process. */
static Party thread_party(const Waiter *waiter, PartyRole role, pid_t inner)
{
	pid_t tid = inner && waiter->process ? outer_tid(waiter->process, inner) : 0;
	if (!tid)
		return (Party){ 0 };
	uint64_t pid = waiter->task->pid;
	if (sampler_find(waiter->sampler, tid)) {
		pid = tid;
	} else if (!g_hash_table_contains(waiter->process->threads.by_tid, GINT_TO_POINTER(tid))) {
		if (waiter->task->is_dead)
			return (Party){ 0 };
		g_auto(Task) task = task_of(tid, tid);
		task_read_status(&task, "Tgid", 10, &pid);
	}
	return (Party){ .role = role, .pid = (int)pid, .tid = tid, .is_decisive = true };
}

static pid_t holder_in_memory(const Waiter *waiter, const Wait *wait)
{
	const Program *program = waiter->process ? &waiter->process->program : NULL;
	if (!program || !program->space)
		return 0;
	EngineLock lock;
	if (wait->lead.kind == LEAD_RUNTIME_LOCK)
		return program->runtime &&
				       runtime_awaited_lock(program->runtime, wait->lead.id, &lock,
							    NULL) &&
				       lock.holder != wait->lead.id
			       ? lock.holder
			       : 0;
	if (wait->lead.kind == LEAD_INTERPRETER)
		return program->runtime
			       ? runtime_lock_holder(program->runtime, wait->resource.address)
			       : 0;
	return lock_holder(&(WaitContext){ waiter->task, address_space_read, program->space },
			   wait);
}

static bool has_lasted(const Pursuit *pursuit, const Sampler *sampler, int64_t least_ns)
{
	return sampler->is_finishing || sampler->shot_ns - pursuit->began_ns > least_ns;
}

static void put_off_recheck(Pursuit *pursuit, const Sampler *sampler)
{
	int64_t age_ns = sampler->shot_ns - pursuit->began_ns;
	pursuit->recheck_ns =
		sampler->shot_ns + (age_ns ? MAX(age_ns / 2, SHORTEST_RECHECK_NS) : 1);
}

/* What has had no holder so far is most likely no lock. */
static pid_t search_for_holder(Pursuit *pursuit, const Waiter *waiter)
{
	Sampler *sampler = waiter->sampler;
	Runtime *runtime = waiter->process->program.runtime;
	int64_t began_ns = now_ns();
	if (runtime && (pursuit->known_holder || sampler->shot_ns >= pursuit->recheck_ns) &&
	    budget_left_ns(&sampler->pursuits.script_searches, began_ns) > 0) {
		pursuit->known_holder =
			runtime_guard_holder(runtime, pursuit->wait->wait.resource.address);
		put_off_recheck(pursuit, sampler);
		budget_charge(&sampler->pursuits.script_searches, began_ns);
	}
	return pursuit->known_holder;
}

static bool has_socket_timeout(Pursuit *pursuit, const Waiter *waiter)
{
	const Wait *wait = &pursuit->wait->wait;
	if (!pursuit->has_read_timeout && wait->kind == WAIT_SOCKET && wait->lead.is_decisive &&
	    has_lasted(pursuit, waiter->sampler, WAIT_WORTH_BORROWING_NS)) {
		const SyscallTraits *traits = syscall_traits(wait->call.number);
		Descriptor socket = descriptor_of(
			waiter->task, (int)syscall_argument(&wait->call, traits->subject));
		pursuit->has_read_timeout = true;
		pursuit->has_timeout =
			socket.inode == wait->resource.inode &&
			descriptor_socket_facts(waiter->task, &socket, traits->writes).timeout_ns;
	}
	return pursuit->has_timeout;
}

static Party other_end(Pursuit *pursuit, const Waiter *waiter)
{
	Sampler *sampler = waiter->sampler;
	const Wait *wait = &pursuit->wait->wait;
	Counterpart *found = &pursuit->counterpart;
	bool has_news = found->is_pending && pursuit->searches != sampler->pursuits.searches;
	if (has_news || sampler->shot_ns >= pursuit->recheck_ns || sampler->is_finishing) {
		*found = find_other_end(sampler->pursuits.openers, wait, waiter->task->pid,
					has_lasted(pursuit, sampler, 0));
		pursuit->searches = sampler->pursuits.searches;
		put_off_recheck(pursuit, sampler);
	}
	return (Party){ .role = wait->lead.kind == LEAD_LISTENER ? PARTY_LISTENER : PARTY_PEER,
			.pid = found->pid,
			.is_decisive = found->is_alone && !has_socket_timeout(pursuit, waiter) };
}

/* For a holder whose descriptors we may not see, or that has the file by another name. */
static pid_t find_listed_holder(const Pursuit *pursuit, const Waiter *waiter)
{
	Pursuits *pursuits = &waiter->sampler->pursuits;
	if (!pursuits->is_between_shots ||
	    !has_lasted(pursuit, waiter->sampler, WAIT_WORTH_LISTING_NS))
		return 0;
	if (!pursuits->listed_ns || now_ns() - pursuits->listed_ns > LISTING_GAP_NS) {
		pursuits->listed_ns = now_ns();
		g_clear_pointer(&pursuits->listed_locks, g_free);
		g_file_get_contents("/proc/locks", &pursuits->listed_locks, NULL, NULL);
	}
	if (!pursuits->listed_locks || pursuits->listed_ns < pursuit->began_ns)
		return 0;
	return parse_listed_holder(pursuits->listed_locks, waiter->task->pid,
				   pursuit->wait->wait.resource.inode);
}

static Party file_lock_holder(Pursuit *pursuit, const Waiter *waiter)
{
	Sampler *sampler = waiter->sampler;
	Counterpart *found = &pursuit->counterpart;
	if (!pursuit->known_holder) {
		if (!found->is_pending)
			pursuit->holder_sought_ns = sampler->shot_ns;
		*found = find_lock_holder(sampler->pursuits.openers, &pursuit->wait->wait,
					  waiter->task->pid, pursuit->holder_sought_ns);
		if (!found->pid && !found->is_pending)
			pursuit->known_holder = find_listed_holder(pursuit, waiter);
	}
	return (Party){ .role = PARTY_HOLDER,
			.pid = found->pid ?: pursuit->known_holder,
			.is_decisive = found->is_alone };
}

static Party follow_lead(Pursuit *pursuit, const Waiter *waiter)
{
	const Wait *wait = &pursuit->wait->wait;
	switch (wait->lead.kind) {
	case LEAD_NONE:
		break;
	case LEAD_MUTEX:
	case LEAD_INHERITING_MUTEX:
	case LEAD_RWLOCK:
	case LEAD_INTERPRETER:
	case LEAD_RUNTIME_LOCK:
		return thread_party(waiter, PARTY_HOLDER, holder_in_memory(waiter, wait));
	case LEAD_SCRIPT_LOCK:
		return thread_party(waiter, PARTY_HOLDER, search_for_holder(pursuit, waiter));
	case LEAD_THREAD:
		return thread_party(waiter, PARTY_ENDING, wait->lead.id);
	case LEAD_CHILD:
		return (Party){ .role = PARTY_ENDING, .pid = wait->lead.id, .is_decisive = true };
	case LEAD_PIPE:
	case LEAD_SOCKET:
	case LEAD_LISTENER:
		return other_end(pursuit, waiter);
	case LEAD_FILE_LOCK:
		return file_lock_holder(pursuit, waiter);
	}
	return (Party){ 0 };
}

/* False if it is gone. */
static bool complete_party(PartyRecord *record, const Waiter *waiter, const Lead *lead)
{
	Sampler *sampler = waiter->sampler;
	Party *party = &record->party;
	const WatchedProcess *process = sampler_find(sampler, party->pid);
	if (process && !party->tid && process->threads.all->len == 1)
		party->tid = ((WatchedThread *)process->threads.all->pdata[0])->task.tid;
	else if (!process && lead->kind == LEAD_CHILD && sampler->follows_children &&
		 waiter->process)
		party->tid = party->pid; /* this shot is about to find it */
	else if (!process && !glance_at_outsider(sampler, record, waiter->depth))
		return false;
	/* In a process with several threads, any of them could end the wait. */
	party->is_decisive &= lead->is_decisive && party->tid;
	return true;
}

PartyRecord *pursue(Pursuit *pursuit, const Waiter *waiter)
{
	if (!pursuit->wait || (!pursuit->wait->wait.lead.kind && !pursuit->party))
		return NULL;
	PartyRecord found = { follow_lead(pursuit, waiter) };
	bool is_known =
		found.party.pid && complete_party(&found, waiter, &pursuit->wait->wait.lead);
	if (!is_known || !pursuit->party || !party_records_equal(pursuit->party, &found)) {
		PartyRecord *old = pursuit->party;
		pursuit->party = is_known ? party_record_copy(&found) : NULL;
		g_clear_pointer(&old, party_record_release);
	}
	return pursuit->party;
}
