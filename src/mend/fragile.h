/* What a stop, or a stray signal, would do to a call in which a thread is blocked. */
#pragma once

#include "mend/transfer.h"

typedef enum {
	WAIT_GOES_ON, /* as though nothing had happened */
	WAIT_NEEDS_RESTART_SYSCALL, /* or else its timeout starts again */
	WAIT_UNKNOWN, /* it most likely goes on */
	WAIT_FAILS, /* with EINTR */
	WAIT_IS_CUT,
} Fragility;

Fragility judge_fragility(const Caller *caller, const Syscall *call);
/* False where only a handled signal can have made the call fail with EINTR. */
bool stop_can_fail(const Caller *caller, const Syscall *call);
