#include "analysis/moments.h"

/* So many samples are visited at most: of waiters, and of all threads. */
enum { MOST_WAITING = 2000000, MOST_SAMPLES = 100000000 };

typedef struct {
	GPtrArray *rows, *at_work;
	uint64_t valid_before; /* the shot after that for which they were last pruned */
} ProcessRows;

static void process_rows_free(void *data)
{
	ProcessRows *process = data;
	g_ptr_array_unref(process->rows);
	g_ptr_array_unref(process->at_work);
	g_free(process);
}

Moments *moments_new(const Profile *profile)
{
	uint64_t waiting = 0, all = 0;
	for_each_sample (sample, profile) {
		all += sample->count;
		waiting += sample->awaited ? sample->count : 0;
	}
	Moments *moments = g_new(Moments, 1);
	*moments = (Moments){
		.weight = MIN(1 + MAX(waiting / MOST_WAITING, all / MOST_SAMPLES),
			      MAX(profile->summary.shots, 1)),
		.waiters = g_ptr_array_new(),
		.profile = profile,
		.next_row = waiting ? 0 : profile->samples->len,
		.by_tid = g_hash_table_new(NULL, NULL),
		.by_pid = g_hash_table_new_full(NULL, NULL, NULL, process_rows_free),
	};
	return moments;
}

void moments_free(Moments *moments)
{
	g_ptr_array_unref(moments->waiters);
	g_hash_table_unref(moments->by_tid);
	g_hash_table_unref(moments->by_pid);
	g_free(moments);
}

static void drop_ended(GPtrArray *rows, uint64_t shot)
{
	guint kept = 0;
	for_each (Sample, row, rows)
		if (end_shot(row) > shot)
			rows->pdata[kept++] = row;
	g_ptr_array_set_size(rows, (gint)kept);
}

static void take_in(Moments *moments, Sample *row)
{
	void *pid = GINT_TO_POINTER(row->thread->process->pid);
	ProcessRows *process = g_hash_table_lookup(moments->by_pid, pid);
	if (!process) {
		process = g_new(ProcessRows, 1);
		*process = (ProcessRows){ g_ptr_array_new(), g_ptr_array_new() };
		g_hash_table_insert(moments->by_pid, pid, process);
	}
	g_ptr_array_add(process->rows, row);
	g_hash_table_insert(moments->by_tid, GINT_TO_POINTER(row->thread->tid), row);
	if (row->awaited)
		g_ptr_array_add(moments->waiters, row);
}

bool moments_next(Moments *moments)
{
	const Profile *profile = moments->profile;
	for (;;) {
		moments->shot = moments->next_shot;
		for (; moments->next_row < profile->samples->len &&
		       profile_sample(profile, moments->next_row)->shot <= moments->shot;
		     moments->next_row++)
			take_in(moments, profile_sample(profile, moments->next_row));
		drop_ended(moments->waiters, moments->shot);
		moments->next_shot += moments->weight;
		if (moments->waiters->len)
			return true;
		if (moments->next_row == profile->samples->len)
			return false;
		uint64_t next_row_shot = profile_sample(profile, moments->next_row)->shot;
		moments->next_shot =
			MAX(moments->next_shot, next_row_shot - next_row_shot % moments->weight);
	}
}

static const ProcessRows *process_rows(Moments *moments, int pid)
{
	ProcessRows *process = g_hash_table_lookup(moments->by_pid, GINT_TO_POINTER(pid));
	if (!process || process->valid_before > moments->shot)
		return process;
	process->valid_before = moments->shot + 1;
	drop_ended(process->rows, moments->shot);
	g_ptr_array_set_size(process->at_work, 0);
	for_each (Sample, row, process->rows)
		if (!row->idle && resource_kind(row->resource) != RESOURCE_BARRIER)
			g_ptr_array_add(process->at_work, row);
	return process;
}

const GPtrArray *moment_rows_of(Moments *moments, int pid)
{
	const ProcessRows *process = process_rows(moments, pid);
	return process ? process->rows : NULL;
}

/* This shot's row of a party in the run, or NULL. Where the party is a whole process, it is that of
 * one of its threads at work, and each has its turn from shot to shot. */
static Sample *moment_row_of(Moments *moments, const Party *party, const Sample *waiter)
{
	if (is_outsider(party))
		return NULL;
	if (party->tid) {
		Sample *row = g_hash_table_lookup(moments->by_tid, GINT_TO_POINTER(party->tid));
		return row && end_shot(row) > moments->shot ? row : NULL;
	}
	const ProcessRows *process = process_rows(moments, party->pid);
	if (!process)
		return NULL;
	const GPtrArray *choice = process->rows->len == 1 ? process->rows : process->at_work;
	for (guint i = 0; i < MIN(choice->len, 2); i++) {
		Sample *row = choice->pdata[(moments->shot / moments->weight + i) % choice->len];
		if (row != waiter)
			return row;
	}
	return NULL;
}

/* The lock changed hands during the shot, and its old holder is back in the queue. */
static bool has_let_go(const Party *party, const Sample *row, const Sample *waiter)
{
	return party->role == PARTY_HOLDER && row != waiter && waiter->resource &&
	       row->resource == waiter->resource && holder_tid(row->awaited) != row->thread->tid;
}

/* Nothing tells which of its own threads has the other end. */
static bool is_some_sibling(const Party *party, const Sample *waiter)
{
	return waiter && party->role == PARTY_PEER && !party->tid &&
	       party->pid == waiter->thread->process->pid;
}

bool chain_next(Chain *chain, Moments *moments)
{
	const Sample *before = chain->length ? chain->row : chain->waiter;
	const Party *party = before ? before->awaited : chain->party->awaited;
	if (!party || chain->has_come_round || chain->length == MAX_CHAIN ||
	    is_some_sibling(party, before))
		return false;
	Sample *row = moment_row_of(moments, party, before);
	if (row && before && has_let_go(party, row, before))
		return false;
	chain->passed[chain->length++] = before;
	chain->party = party;
	chain->row = row;
	for (uint32_t i = 0; row && i < chain->length; i++)
		chain->has_come_round |= chain->passed[i] == row;
	return true;
}
