/* Perf events that note when a thread passes an instruction, and when threads, processes and code
 * come and go. None stops or signals the target, and all vanish with their descriptors. */
#pragma once

#include "window/edge_notice.h"

enum { HARDWARE_SLOTS = 4, MAX_UPROBES = 1024 };

typedef struct EdgeEvents EdgeEvents;

/* With `forks`, child processes inherit events as threads do. With `stacks`, a hit has its sp and
 * its return_address. */
EdgeEvents *edge_events_new(bool forks, bool stacks, GError **error);
/* After every descriptor and uprobe. */
void edge_events_free(EdgeEvents *events);

/* An array that closes its descriptors. */
GArray *descriptors_new(void);

/* These two cover a thread and all that it creates from now on. They add to `descriptors`, and on
 * failure set errno. */
bool edge_events_track(EdgeEvents *events, pid_t tid, GArray *descriptors);
bool edge_events_break(EdgeEvents *events, pid_t tid, uint64_t address, GArray *descriptors);
/* While they are not in force, breakpoints are opened switched off. */
void edge_events_set_in_force(EdgeEvents *events, bool in_force);
bool edge_events_are_in_force(const EdgeEvents *events);
/* Switches breakpoints that are open on or off to match, also where they were inherited. */
void edge_events_switch(const EdgeEvents *events, const GArray *descriptors);
/* Whether an exec frees a process of its breakpoints (Linux 5.13). */
bool edge_events_end_at_exec(const EdgeEvents *events);

typedef struct {
	int file;
	uint64_t offset, semaphore_offset; /* in the file; the second is 0 for none */
	bool silent; /* it only keeps the semaphore raised */
} UprobePlace;

typedef struct Uprobe Uprobe;

bool edge_events_allow_uprobes(EdgeEvents *events);
/* Reports this one thread. NULL with errno, which is E2BIG past MAX_UPROBES. */
Uprobe *uprobe_open(EdgeEvents *events, pid_t tid, UprobePlace place);
void uprobe_close(Uprobe *uprobe);

/* Of Notice, by time: all that happened up to now. The caller frees the array. */
GArray *edge_events_read(EdgeEvents *events);
/* Likewise, but only the births, and they are left for the next read too. */
GArray *edge_events_peek_births(EdgeEvents *events);

/* The kernel announces a loss only with the next record. Before a descriptor is closed, this asks
 * it for any that it has not announced, where it can tell (Linux 6.0). */
void edge_events_collect_losses(EdgeEvents *events, const GArray *descriptors);
uint64_t edge_events_lost(const EdgeEvents *events);
