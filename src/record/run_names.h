/* A program that was run through a link goes by that name, as redis-server does. */
#pragma once

#include "record/parts.h"

/* Of a run: for the path of each program, the name that all its processes ran it by. */
GHashTable *run_names_new(void);
/* Just after its program and its command line have been read. */
void note_run_name(WatchedThread *thread);
/* Once interpreters are marked. Functions without symbols follow their module. */
void name_programs_as_run(GHashTable *run_names, Profile *profile);
