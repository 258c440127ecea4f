#include "record/inherited.h"

#include <string.h>

enum { MOST_WAITS_OF_A_PARENT = 8 };

struct ParentWaits {
	GHashTable *by_pid; /* GPtrArrays of RawStack */
};

ParentWaits *parent_waits_new(const Recording *recording)
{
	ParentWaits *waits = g_new(ParentWaits, 1);
	waits->by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	for_each (const Row, row, recording->rows) {
		pid_t pid = row->thread->process->pid;
		if (!row->wait || row->wait->wait.call.number == NO_SYSCALL || !row->stack ||
		    row->stack->end != END_ROOT || row->thread->tid != pid)
			continue;
		GPtrArray *stacks = g_hash_table_lookup(waits->by_pid, GINT_TO_POINTER(pid));
		if (!stacks)
			g_hash_table_insert(waits->by_pid, GINT_TO_POINTER(pid),
					    stacks = g_ptr_array_new());
		if (stacks->len < MOST_WAITS_OF_A_PARENT &&
		    !g_ptr_array_find(stacks, row->stack, NULL))
			g_ptr_array_add(stacks, row->stack);
	}
	return waits;
}

void parent_waits_free(ParentWaits *waits)
{
	g_hash_table_unref(waits->by_pid);
	g_free(waits);
}

/* Nothing but a signal leads on from a system call. */
static bool goes_on_from(const RawStack *stack, const RawStack *wait)
{
	if (!wait->count || stack->count < wait->count + 2)
		return false;
	const Location *interrupted = &stack->locations[stack->count - wait->count];
	return interrupted->image && interrupted->image == wait->locations->image &&
	       interrupted->address + SYSCALL_BYTES - wait->locations->address <=
		       2 * SYSCALL_BYTES &&
	       are_same_places(interrupted + 1, wait->locations + 1, wait->count - 1);
}

uint32_t count_own_locations(const ParentWaits *waits, const Row *row)
{
	const GPtrArray *stacks =
		g_hash_table_lookup(waits->by_pid, GINT_TO_POINTER(row->thread->process->ppid));
	for (guint i = 0; stacks && i < stacks->len; i++) {
		const RawStack *wait = stacks->pdata[i];
		if (goes_on_from(row->stack, wait))
			return row->stack->count - wait->count - 1; /* and the signal's own frame */
	}
	return row->stack->count;
}
