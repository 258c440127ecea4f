/* The first look at a thread, and the reading of blocked ones, neither of which it can notice. */
#pragma once

#include "record/sampler.h"

/* Adds the thread's row to the newest shot. */
void look_at(WatchedThread *thread);

/* Tries once more for the stacks that a blocked thread owes. */
void look_again(WatchedThread *thread);

/* Fills in the row's system call, what it waits on, and who holds that. */
void describe_wait(WatchedThread *thread, Row *row, const Syscall *call, uint64_t pc);
