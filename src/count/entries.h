/* Chooses the sites that a file has before any of it runs. */
#pragma once

#include "count/plan.h"

/* The ways into the chosen functions: their starts, their landing pads, and jumps from the rest of
 * the file. */
void add_entry_sites(Plan *plan);

/* The places that the tracer watches for its own needs: where the dynamic linker announces a
 * library, and the system calls that would show or disturb its traps, or suffer from them. */
void add_watch_sites(Plan *plan);
/* libc's syscall() can make any of those, but many programs call it constantly for their locks. So
 * it is watched, in whichever file has it, only once some file needs that. */
bool needs_syscall_function_watched(Plan *plan);
void watch_syscall_function(Plan *plan);
/* Watches the system call that the code at a signal handler's return address makes. */
bool watch_signal_return(Plan *plan, uint64_t address);
