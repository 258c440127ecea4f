/* Rows whose state is known and whose stack is still to come. */
#pragma once

#include "record/parts.h"

/* A blocked thread that woke before its stack was copied, and is expected back. */
typedef struct {
	Row *row;
	uint64_t sp, pc;
	RawStack *partial; /* the best that is known, should it never be paid */
} BlockedDebt;

typedef struct {
	GPtrArray *running; /* of Row */
	GArray *blocked; /* of BlockedDebt */
} Debts;

static inline void debts_init(Debts *debts)
{
	debts->running = g_ptr_array_new_with_free_func((GDestroyNotify)row_release);
	debts->blocked = g_array_new(FALSE, FALSE, sizeof(BlockedDebt));
}

/* Writes off what is left. */
void debts_clear(WatchedThread *thread);

void owe_running(WatchedThread *thread, Row *row);
/* A stack that the row already has is set aside, in case no better one comes. */
void owe_blocked(WatchedThread *thread, Row *row, uint64_t sp, uint64_t pc);

/* Gives the stack to the oldest `count` rows that were seen running. */
void pay_running(WatchedThread *thread, guint count, RawStack *stack, const char *syscall,
		 int64_t captured_ns);
/* Gives the stack to the rows that were seen blocked at the same place. */
void pay_blocked(WatchedThread *thread, RawStack *stack, uint64_t sp, uint64_t pc,
		 int64_t captured_ns);

/* Rows from before a time get an incomplete stack that says why. */
void write_off_running(WatchedThread *thread, int64_t before_ns, StackEnd end);
void write_off_blocked(WatchedThread *thread, int64_t before_ns);
void write_off_debts(WatchedThread *thread, StackEnd end);

/* A stack of which nothing was seen. */
RawStack *empty_stack(WatchedThread *thread, StackEnd end);
