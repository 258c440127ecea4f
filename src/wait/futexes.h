/* Tells glibc's locks and joins from other futexes, by the memory around them. */
#pragma once

#include "wait/wait.h"

void explain_futex(const WaitContext *context, Wait *wait);

/* The thread, by its id inside the process, that holds that lock now; or 0. */
pid_t lock_holder(const WaitContext *context, const Wait *wait);
