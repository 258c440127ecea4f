/* Pairs edges, which arrive in order of time, into windows. Whenever it is unsure that two edges
 * belong together, the window is unfinished. */
#pragma once

#include "window/ledger.h"
#include "window/windows.h"

/* One instruction can have several. */
typedef enum {
	ROLE_BEGIN = 1 << 0,
	ROLE_END = 1 << 1,
	ROLE_CANCEL = 1 << 2,
	ROLE_ENTRY = 1 << 3, /* the first instruction of the function of --during */
	ROLE_LOOP = 1 << 4, /* an entry that a call in progress may jump to */
	ROLE_RETURN = 1 << 5, /* a ret instruction */
	ROLE_RESUME = 1 << 6, /* the instruction after a call */
	ROLE_CATCH = 1 << 7, /* the entry of the function that a C++ handler calls first */
} Role;

typedef struct {
	int64_t time_ns;
	pid_t pid, tid;
	unsigned roles;
	uint64_t address, sp, return_address;
} Edge;

typedef struct {
	/* Told of a call that ended unseen. */
	void (*missed_return)(void *context, pid_t pid, uint64_t return_address);
	/* Reads a word of a stack. */
	bool (*read_word)(void *context, pid_t pid, uint64_t address, uint64_t *word);
	/* Whether a catch would be seen, and a plain return there would have been. */
	bool (*may_be_caught)(void *context, pid_t pid, uint64_t return_address);
	void *context;
} CallObserver;

/* Why windows were unfinished, other than by the end of a thread or of the run. */
typedef struct {
	uint64_t begun_again, missed_returns;
	uint64_t stray_ends; /* with no window to end */
} PairingDoubts;

typedef struct WindowPairs WindowPairs;

WindowPairs *window_pairs_new(WindowLedger *ledger, const WindowOptions *options,
			      CallObserver observer);
void window_pairs_free(WindowPairs *pairs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WindowPairs, window_pairs_free)

/* Returns whether the edge opened a window. */
bool window_pairs_add(WindowPairs *pairs, const Edge *edge);
/* No window begins from then on, though those that are open can end. */
void window_pairs_admit_until(WindowPairs *pairs, int64_t time_ns);
bool window_pairs_are_open(const WindowPairs *pairs);
/* Gives up the open windows of a thread, of a process (tid 0) or of all (pid 0). */
void window_pairs_abandon(WindowPairs *pairs, pid_t pid, pid_t tid, int64_t time_ns);

/* A call that longjmp left passes no edge, but its return address is soon overwritten. The first
 * function looks for that. The second gives up such calls, once the edges up to then are in. */
void window_pairs_inspect_stacks(WindowPairs *pairs, int64_t time_ns);
void window_pairs_drop_overwritten(WindowPairs *pairs, int64_t time_ns);

MomentVerdict window_pairs_judge(WindowPairs *pairs, pid_t pid, pid_t tid, int64_t time_ns,
				 int *window);
PairingDoubts window_pairs_doubts(const WindowPairs *pairs);
