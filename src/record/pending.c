#include "record/sampler.h"

void pending_clear(WatchedThread *thread)
{
	pending_abandon_all(thread, END_MISSED);
	g_ptr_array_unref(thread->pending.running);
	g_array_unref(thread->pending.blocked);
}

void pending_add_running(WatchedThread *thread, Row *row)
{
	g_ptr_array_add(thread->pending.running, g_rc_box_acquire(row));
	roster_add(thread);
}

/* The first look showed the pc, so one frame is known, unless the code has been replaced since. */
static RawStack *leaf_only(WatchedThread *thread, const Row *row, uint64_t pc)
{
	const WatchedProcess *process = thread->process;
	LoadedImage code;
	if (!process->program.space || row->captured_ns < process->program.code_replaced_ns ||
	    !address_space_image_at(process->program.space, pc, &code))
		return empty_stack(thread, END_MISSED);
	Location leaf = { code.image, pc - code.bias };
	return recording_stack(process->sampler->recording, &leaf, 1, END_MISSED);
}

void pending_add_blocked(WatchedThread *thread, Row *row, uint64_t sp, uint64_t pc)
{
	RawStack *partial = row->stack ? g_steal_pointer(&row->stack) : leaf_only(thread, row, pc);
	PendingWait waiting = { g_rc_box_acquire(row), sp, pc, partial };
	g_array_append_val(thread->pending.blocked, waiting);
	roster_add(thread);
}

int64_t pending_running_age(const WatchedThread *thread, int64_t current_ns)
{
	const Row *oldest = thread->pending.running->pdata[0];
	return current_ns - oldest->captured_ns;
}

guint pending_running_before(const WatchedThread *thread, int64_t time_ns)
{
	guint count = 0;
	for_each (const Row, row, thread->pending.running)
		count += row->captured_ns < time_ns;
	return count;
}

void pending_fill_running(WatchedThread *thread, guint count, RawStack *stack, const char *syscall,
			  int64_t captured_ns)
{
	for (guint i = 0; i < count; i++) {
		Row *row = thread->pending.running->pdata[i];
		row->stack = g_rc_box_acquire(stack);
		row->syscall = syscall;
		row->captured_ns = captured_ns;
	}
	if (count)
		g_ptr_array_remove_range(thread->pending.running, 0, count);
}

static void fill_blocked_at(WatchedThread *thread, guint index, RawStack *stack)
{
	PendingWait *waiting = &g_array_index(thread->pending.blocked, PendingWait, index);
	waiting->row->stack = stack;
	row_release(waiting->row);
	raw_stack_release(waiting->partial);
	g_array_remove_index(thread->pending.blocked, index);
}

void pending_fill_blocked(WatchedThread *thread, RawStack *stack, uint64_t sp, uint64_t pc,
			  int64_t captured_ns, bool is_unmoved)
{
	for (guint i = thread->pending.blocked->len; i-- > 0;) {
		PendingWait *waiting = &g_array_index(thread->pending.blocked, PendingWait, i);
		if (waiting->sp != sp || waiting->pc != pc)
			continue;
		waiting->row->captured_ns = captured_ns;
		/* A later wait at the same place has the same stack, but other values. */
		bool is_same_wait = is_unmoved && (waiting->row == thread->looking.unmoved_row ||
						   waiting->row->is_continued);
		fill_blocked_at(thread, i,
				is_same_wait ? g_rc_box_acquire(stack)
					     : recording_stack_without_values(
						       thread->process->sampler->recording, stack));
	}
}

RawStack *empty_stack(WatchedThread *thread, StackEnd end)
{
	return recording_stack(thread->process->sampler->recording, NULL, 0, end);
}

void pending_abandon_running(WatchedThread *thread, int64_t before_ns, StackEnd end)
{
	while (thread->pending.running->len) {
		int64_t seen_ns = ((Row *)thread->pending.running->pdata[0])->captured_ns;
		if (seen_ns >= before_ns)
			return;
		g_autoptr(RawStack) stack = empty_stack(thread, end);
		pending_fill_running(thread, 1, stack, NULL, seen_ns);
	}
}

void pending_abandon_blocked(WatchedThread *thread, int64_t before_ns)
{
	for (guint i = thread->pending.blocked->len; i-- > 0;) {
		const PendingWait *waiting =
			&g_array_index(thread->pending.blocked, PendingWait, i);
		if (waiting->row->captured_ns < before_ns)
			fill_blocked_at(thread, i, g_rc_box_acquire(waiting->partial));
	}
}

void pending_abandon_all(WatchedThread *thread, StackEnd end)
{
	pending_abandon_running(thread, INT64_MAX, end);
	pending_abandon_blocked(thread, INT64_MAX);
}
