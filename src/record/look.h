/* The first look at a thread, and the reading of blocked ones, neither of which it can notice. */
#pragma once

#include "record/parts.h"

typedef struct {
	bool ran_since_last_shot;
	int64_t lively_until_ns;
	/* While schedstat stays at `when_blocked`, the thread is where this row says. */
	Row *unmoved_row;
	Schedstat when_blocked;
	/* It was paused while blocked here, and has yet to be seen back in its call. */
	uint64_t returning_sp, returning_pc;
	/* What its pauses in that wait have shown, since then */
	RawStack *resumed_stack;
	int64_t resumed_ns;
} Looking;

void looking_clear(WatchedThread *thread);

/* Adds the thread's row to the newest shot. */
void look_at(WatchedThread *thread);

/* Tries once more for a blocked thread's pending stacks. */
void look_again(WatchedThread *thread);

/* For the state in /proc/PID/stat. */
ThreadState state_for_letter(char letter);
