/* The inside of a Mend, for the files that carry out each kind. */
#pragma once

#include <stdatomic.h>

#include "mend/mend.h"
#include "mend/offset.h"

/* Called whenever the thread is found stopped. Anything but MEND_OPEN lets it go. */
typedef MendOutcome (*MendStep)(Mend *mend);

/* The thread makes the rest of the call, or all of it again, while we watch. */
typedef struct {
	bool repeats, has_called;
	int fruitless_calls;
	int64_t first_result, called_ns;
	uint64_t scratch; /* on its stack */
	bool must_block; /* the call has a timeout, which each new try would start again */
	bool is_called_back, is_held;
	int peer; /* while it is held: becomes ready when a try would get further; or -1 */
	int64_t moved_ns, next_try_ns;
} InsideMend;

/* We move the rest of the bytes while the thread stays stopped. */
typedef struct {
	int fd;
	bool is_borrowed;
	GArray *spans; /* of struct iovec: what is left in its memory */
	FileOffset source; /* where it is left in a file instead */
	uint8_t *piece;
} OutsideMend;

typedef struct {
	uint64_t first_sp;
	bool is_hidden, has_asked_to_show;
} ExecMend;

struct Mend {
	Pause pause;
	Task task;
	Caller caller;
	PtraceRegisters stopped; /* as they were at the first stop */
	Snapshot late; /* of that stop, if it came after mend_await */
	int64_t late_ns;
	Transfer transfer;
	MendStep step; /* NULL until the first stop */
	bool is_running; /* it is not known to be stopped */
	bool needs_interrupt; /* once it has had a moment to run */
	bool must_end;
	int64_t progress_ns, cost_ns;
	int64_t signals_read_ns;
	bool had_signal;
	MendOutcome verdict; /* which becomes the outcome once the thread is free */
	_Atomic MendOutcome outcome;
	atomic_bool awaits_peer;

	InsideMend inside;
	OutsideMend outside;
	ExecMend exec;
};

/* Chooses the step for a call that has returned, and does at once what would hold if we were
 * killed. */
void mend_judge_result(Mend *mend, const Syscall *call, int64_t result);
/* Makes this the result that the program sees if the thread is let go now. */
bool mend_set_result(Mend *mend, int64_t result);
/* Lets the thread run to the start or the end of a system call. */
MendOutcome mend_run_to_syscall(Mend *mend);
/* Whether a signal is on its way that would have ended the call anyway. */
bool mend_has_real_signal(Mend *mend);
/* For a thread that is held: whether such a signal, or a timeout, would have ended its wait. */
bool mend_wait_is_over(Mend *mend, int64_t moved_ns);
/* Takes back a copy between two files, so that it can be made again whole. False for any other. */
bool mend_rewind_copy(Mend *mend);

MendOutcome mend_step_restart(Mend *mend);

MendOutcome mend_step_inside(Mend *mend);
/* While the thread is making the call. */
void mend_watch_inside(Mend *mend);

/* False if the call or its descriptor does not lend itself to it. */
bool mend_begin_outside(Mend *mend);
MendOutcome mend_step_outside(Mend *mend);
void mend_end_outside(Mend *mend);

/* At STOP_EXEC: whether being traced has cost the new program its privilege. */
bool mend_begin_exec(Mend *mend);
MendOutcome mend_step_exec(Mend *mend);
