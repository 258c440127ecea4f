/* Finds the descendants of the watched processes. */
#pragma once

#include "record/parts.h"

typedef struct {
	GHashTable *listed; /* the pids of the whole machine, when it was last searched */
	GArray *newcomers; /* to the machine, oldest first, that may yet turn out to be orphans */
	int64_t may_search_ns;
} Kin;

/* Before the target is started or attached to. */
void kin_init(Kin *kin, bool follows_children);
void kin_clear(Kin *kin);

/* Another process has this pid now, and is to be judged anew. */
void kin_note_reuse(Kin *kin, pid_t pid);

void watch_children_of(WatchedThread *thread);
/* For each shot, once its threads have been looked at. */
void watch_children(WatchedProcess *process);
/* Finds, a little later, those that no parent lists: orphans, and on some kernels all. */
void watch_unlisted_kin(Sampler *sampler);
