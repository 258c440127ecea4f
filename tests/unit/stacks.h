/* Builds small profiles from text. */
#pragma once

#include "profile/profile.h"

/* Each line is a stack, root first, and the number of shots that found it, in one running thread:
 *
 *     main:12;walk:7;memcpy@libc.so.6 3
 *
 * A frame is FUNCTION[+HEX_OFFSET][:LINE][=FILE][@MODULE]. The module is "app" unless it is given,
 * and one whose name begins with "lib" lies in /usr/lib. A frame with a line is in /src/app.c
 * unless a file is given; one in a .py file is a script's, and "libpython" is its interpreter. */
Profile *profile_from_stacks(const char *text);

/* One such stack, without the count. */
const Stack *stack_from_text(Profile *profile, const char *text);

/* For a Sample that is given to add_row. */
#define ON(what, name) .resource = (&(Resource){ .kind = RESOURCE_##what, .label = (name) })
#define AWAITING(how, process, thread)                                                             \
	.awaited = (&(Party){                                                                      \
		.role = PARTY_##how, .pid = (process), .tid = (thread), .is_decisive = true })
#define HELD_BY(thread) AWAITING(HOLDER, 1, thread)

/* Adds a row to a thread of process `pid`, whose parent is pid / 10, and counts its shots. */
void add_row(Profile *profile, int pid, int tid, const char *stack, Sample sample);
