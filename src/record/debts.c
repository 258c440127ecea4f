#include "record/sampler.h"

void debts_clear(WatchedThread *thread)
{
	write_off_debts(thread, END_MISSED);
	g_ptr_array_unref(thread->debts.running);
	g_array_unref(thread->debts.blocked);
}

void owe_running(WatchedThread *thread, Row *row)
{
	g_ptr_array_add(thread->debts.running, g_rc_box_acquire(row));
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

void owe_blocked(WatchedThread *thread, Row *row, uint64_t sp, uint64_t pc)
{
	RawStack *partial = row->stack ? g_steal_pointer(&row->stack) : leaf_only(thread, row, pc);
	BlockedDebt debt = { g_rc_box_acquire(row), sp, pc, partial };
	g_array_append_val(thread->debts.blocked, debt);
	roster_add(thread);
}

void pay_running(WatchedThread *thread, guint count, RawStack *stack, const char *syscall,
		 int64_t captured_ns)
{
	for (guint i = 0; i < count; i++) {
		Row *row = thread->debts.running->pdata[i];
		row->stack = g_rc_box_acquire(stack);
		row->syscall = syscall;
		row->captured_ns = captured_ns;
	}
	if (count)
		g_ptr_array_remove_range(thread->debts.running, 0, count);
}

static void close_blocked_debt(WatchedThread *thread, guint index, RawStack *stack)
{
	BlockedDebt *debt = &g_array_index(thread->debts.blocked, BlockedDebt, index);
	debt->row->stack = stack;
	row_release(debt->row);
	raw_stack_release(debt->partial);
	g_array_remove_index(thread->debts.blocked, index);
}

void pay_blocked(WatchedThread *thread, RawStack *stack, uint64_t sp, uint64_t pc,
		 int64_t captured_ns)
{
	for (guint i = thread->debts.blocked->len; i-- > 0;) {
		BlockedDebt *debt = &g_array_index(thread->debts.blocked, BlockedDebt, i);
		if (debt->sp != sp || debt->pc != pc)
			continue;
		debt->row->captured_ns = captured_ns;
		close_blocked_debt(thread, i, g_rc_box_acquire(stack));
	}
}

RawStack *empty_stack(WatchedThread *thread, StackEnd end)
{
	return recording_stack(thread->process->sampler->recording, NULL, 0, end);
}

void write_off_running(WatchedThread *thread, int64_t before_ns, StackEnd end)
{
	while (thread->debts.running->len) {
		int64_t seen_ns = ((Row *)thread->debts.running->pdata[0])->captured_ns;
		if (seen_ns >= before_ns)
			return;
		g_autoptr(RawStack) stack = empty_stack(thread, end);
		pay_running(thread, 1, stack, NULL, seen_ns);
	}
}

void write_off_blocked(WatchedThread *thread, int64_t before_ns)
{
	for (guint i = thread->debts.blocked->len; i-- > 0;) {
		const BlockedDebt *debt = &g_array_index(thread->debts.blocked, BlockedDebt, i);
		if (debt->row->captured_ns < before_ns)
			close_blocked_debt(thread, i, g_rc_box_acquire(debt->partial));
	}
}

void write_off_debts(WatchedThread *thread, StackEnd end)
{
	write_off_running(thread, INT64_MAX, end);
	write_off_blocked(thread, INT64_MAX);
}
