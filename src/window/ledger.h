/* The windows that have ended: their table, their totals, and the moments that they cover. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

/* The table lists this many windows, and then as many again of those that hold a sample. */
enum { MAX_LISTED_WINDOWS = 50000 };

typedef struct WindowLedger WindowLedger;

typedef struct {
	pid_t owner; /* the thread or the process whose samples it covers */
	pid_t tid; /* the thread that began it */
	int64_t start_ns, end_ns;
} WindowSpan;

WindowLedger *window_ledger_new(int64_t slower_than_ns);
void window_ledger_free(WindowLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WindowLedger, window_ledger_free)

/* Leaves out the windows that end before this time. */
void window_ledger_ignore_before(WindowLedger *ledger, int64_t time_ns);
/* WINDOW_KEPT becomes WINDOW_TOO_FAST if it was. */
void window_ledger_add(WindowLedger *ledger, WindowSpan span, WindowOutcome outcome);
/* Whether a kept window covers the moment. Where several do, *window is the thread's own. */
bool window_ledger_find(WindowLedger *ledger, pid_t owner, pid_t tid, int64_t time_ns, int *window);
void window_ledger_forget_before(WindowLedger *ledger, int64_t time_ns);

/* Adds the table, the counts and the durations, with times counted from start_ns. */
void window_ledger_describe(const WindowLedger *ledger, int64_t start_ns, Profile *profile);
