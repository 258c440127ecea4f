/* Gives every thread of a running process the same breakpoints, exactly once.
 *
 * Threads are born meanwhile, and some inherit them. Those must not get them again: before Linux
 * 6.12 the kernel can lose count of a thread's slots, accept too many, and then fail the target's
 * next pthread_create or fork. */
#pragma once

#include "window/process.h"

/* How long after inheriting its events a new thread may be announced. */
#define BIRTH_NS (500 * NS_PER_US)

/* For those of the sites (EdgeSite) that have an array of descriptors. Threads that may have got
 * only some are marked as unwatched. On failure, errno says why. */
bool window_breakpoints_set(ArmedProcess *process, const GPtrArray *sites);
