/* Puts right what a stop did to a system call before the program sees the result, and lets the
 * thread go. Every pause ends through here. */
#pragma once

#include <poll.h>

#include "capture/pause.h"

/* An atomically counted box (g_atomic_rc_box_acquire). */
typedef struct Mend Mend;

/* Takes over a thread that has stopped, and at once does what would hold even if we were killed. */
Mend *mend_begin(const Pause *pause);
/* Takes over one that has yet to stop. */
Mend *mend_await(const Pause *pause);
void mend_release(Mend *mend);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mend, mend_release)

/* Only the tracing thread may call these. */

/* Does what takes no waiting. Returns whether the thread has been let go. */
bool mend_advance(Mend *mend);
/* Whether it needs only a moment on a CPU for the thread. */
bool mend_is_brief(const Mend *mend);
/* When to advance it at the latest, and a descriptor, or -1, that says if it can be sooner. */
int64_t mend_due_ns(const Mend *mend, struct pollfd *sooner);
/* Advances them all to their end. The caller's thread must then end too, since only that releases
 * threads that cannot stop. Once `*must_end`, calls are left as short as they are. */
void mends_finish(GPtrArray *mends, const _Atomic bool *must_end);

/* For a tracer that does its own waiting, and keeps the thread. If the stop has cut a transfer
 * short, this resumes the thread to make the rest; else it gives NULL. */
Mend *mend_begin_lent(const Pause *pause);
/* For each stop from then on, with its si_status. Returns whether the thread was resumed again. If
 * not, the mend is over, and the stop is the caller's to handle. */
bool mend_take_stop(Mend *mend, int status, bool must_end);

/* Any thread may call these. */

typedef enum { MEND_OPEN, MEND_NEEDLESS, MEND_DONE, MEND_FAILED } MendOutcome;

MendOutcome mend_outcome(const Mend *mend);
/* Whether the thread is held while its peer makes room or sends, as it would have blocked. */
bool mend_awaits_peer(const Mend *mend);
/* These three once it is no longer open. The cost is the time that it took from the thread. */
long mend_syscall(const Mend *mend);
int64_t mend_cost_ns(const Mend *mend);
/* Where a thread that had yet to stop did so, or NULL. */
const Snapshot *mend_late_snapshot(const Mend *mend, int64_t *taken_ns);
