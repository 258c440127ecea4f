/* Tells glibc's locks and joins from other futexes, by the memory around them. */
#pragma once

#include "wait/wait.h"

void explain_futex(const WaitContext *context, Wait *wait);

/* The id in the glibc control block at this thread pointer, or 0. */
pid_t thread_id_in_block(const WaitContext *context, uint64_t block);

/* The thread, by its id inside the process, that holds that lock now; or 0. */
pid_t lock_holder(const WaitContext *context, const Wait *wait);
