/* Rows whose state is known and whose stack is still to come. */
#pragma once

#include "record/parts.h"

/* A blocked thread that woke before its stack was copied, and is expected back. */
typedef struct {
	Row *row;
	uint64_t sp, pc;
	RawStack *partial; /* the best that is known, should it never be filled */
} PendingWait;

typedef struct {
	GPtrArray *running; /* of Row */
	GArray *blocked; /* of PendingWait */
} Pending;

static inline void pending_init(Pending *pending)
{
	pending->running = g_ptr_array_new_with_free_func((GDestroyNotify)row_release);
	pending->blocked = g_array_new(FALSE, FALSE, sizeof(PendingWait));
}

/* Abandons what is left. */
void pending_clear(WatchedThread *thread);

void pending_add_running(WatchedThread *thread, Row *row);
/* A stack that the row already has is set aside, in case no better one comes. */
void pending_add_blocked(WatchedThread *thread, Row *row, uint64_t sp, uint64_t pc);

/* How long the oldest row that was seen running has been pending; there must be one. */
int64_t pending_running_age(const WatchedThread *thread, int64_t current_ns);

/* How many were seen running before that time. */
guint pending_running_before(const WatchedThread *thread, int64_t time_ns);

/* Gives the stack to the oldest `count` rows that were seen running. */
void pending_fill_running(WatchedThread *thread, guint count, RawStack *stack, const char *syscall,
			  int64_t captured_ns);
/* Gives the stack to the rows that were seen blocked at the same place. `is_unmoved` if it was
 * paused in the wait of its last row. */
void pending_fill_blocked(WatchedThread *thread, RawStack *stack, uint64_t sp, uint64_t pc,
			  int64_t captured_ns, bool is_unmoved);

/* Rows from before a time get an incomplete stack that says why. */
void pending_abandon_running(WatchedThread *thread, int64_t before_ns, StackEnd end);
void pending_abandon_blocked(WatchedThread *thread, int64_t before_ns);
void pending_abandon_all(WatchedThread *thread, StackEnd end);

/* A stack of which nothing was seen. */
RawStack *empty_stack(WatchedThread *thread, StackEnd end);
