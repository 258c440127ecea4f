#include "record/sampler.h"

#include <string.h>

#include "wait/waiting.h"

enum { MOST_GENERATIONS = 32 };
#define UNUSED_NS NS_PER_S

typedef struct {
	Task task;
	bool is_descendant, is_gone, is_being_followed;
	int64_t shot_ns; /* in which it was last read */
	Schedstat schedstat;
	TaskStat stat;
	Pursuit pursuit;
} Outsider;

static void outsider_free(void *data)
{
	Outsider *outsider = data;
	task_close(&outsider->task);
	pursuit_begin(&outsider->pursuit, NULL, 0);
	g_free(outsider);
}

GHashTable *outsiders_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, outsider_free);
}

static gboolean is_forgotten(void *pid, void *outsider, void *sampler)
{
	return ((Outsider *)outsider)->is_gone ||
	       ((Sampler *)sampler)->shot_ns - ((Outsider *)outsider)->shot_ns > UNUSED_NS;
}

void forget_outsiders(Sampler *sampler)
{
	g_hash_table_foreach_remove(sampler->outsiders, is_forgotten, sampler);
}

static bool descends_from_run(const Sampler *sampler, pid_t pid)
{
	TaskStat stat;
	for (int i = 0; i < MOST_GENERATIONS && pid > 1 && read_process_stat(pid, &stat); i++) {
		pid = stat.ppid;
		if (sampler_find(sampler, pid))
			return true;
	}
	return false;
}

static size_t read_nothing(void *source, uint64_t address, void *buffer, size_t size)
{
	return 0;
}

static WaitRecord *read_wait(Sampler *sampler, Outsider *outsider)
{
	SyscallLine line;
	if (outsider->stat.threads > 1 || state_for_letter(outsider->stat.state) != STATE_BLOCKED ||
	    !task_read_syscall(&outsider->task, &line) || line.running)
		return NULL;
	WaitContext context = { &outsider->task, read_nothing, .sockets = sampler->waits.sockets,
				.is_only_thread = true };
	return wait_record_new(explain_wait(&context, &line.call, line.pc), NULL);
}

static void read_outsider(Sampler *sampler, Outsider *outsider)
{
	Schedstat schedstat;
	bool was_read = outsider->shot_ns;
	outsider->shot_ns = sampler->shot_ns;
	outsider->is_gone = !task_read_schedstat(&outsider->task, &schedstat) ||
			    !task_read_stat(&outsider->task, &outsider->stat) ||
			    (strchr("ZX", outsider->stat.state) && outsider->stat.threads <= 1);
	if (outsider->is_gone || (was_read && same_schedstat(&schedstat, &outsider->schedstat) &&
				  outsider->pursuit.wait && outsider->stat.state != 'R'))
		return;
	outsider->schedstat = schedstat;
	g_autoptr(WaitRecord) wait = read_wait(sampler, outsider);
	pursuit_begin(&outsider->pursuit, wait, sampler->shot_ns);
}

bool glance_at_outsider(Sampler *sampler, PartyRecord *record, int depth)
{
	Party *party = &record->party;
	Outsider *outsider = g_hash_table_lookup(sampler->outsiders, GINT_TO_POINTER(party->pid));
	if (!outsider) {
		outsider = g_new(Outsider, 1);
		*outsider = (Outsider){ task_of(party->pid, party->pid),
					descends_from_run(sampler, party->pid) };
		g_hash_table_insert(sampler->outsiders, GINT_TO_POINTER(party->pid), outsider);
	}
	/* It is only too new to have been found. */
	if (outsider->is_descendant && sampler->follows_children) {
		outsider->shot_ns = sampler->shot_ns;
		return true;
	}
	if (outsider->shot_ns != sampler->shot_ns)
		read_outsider(sampler, outsider);
	if (outsider->is_gone)
		return false;
	party->name = outsider->stat.name;
	party->is_descendant = outsider->is_descendant;
	if (outsider->stat.threads > 1)
		return true;
	party->tid = party->pid;
	party->has_state = true;
	party->state = state_for_letter(outsider->stat.state);
	record->wait = outsider->pursuit.wait;
	if (outsider->is_being_followed || depth >= MAX_CHAIN)
		return true;
	outsider->is_being_followed = true;
	record->awaited =
		pursue(&outsider->pursuit, &(Waiter){ sampler, &outsider->task, NULL, depth + 1 });
	outsider->is_being_followed = false;
	return true;
}
