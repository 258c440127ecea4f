/* The files as a process sees them: from its root, with the rights of every user that it has been.
 * Its sources are quoted from there, since it chooses their names. */
#pragma once

#include "process/task.h"
#include "profile/profile.h"

typedef struct Viewpoint Viewpoint;

/* It sees nothing until it has been updated. */
Viewpoint *viewpoint_new(void);
void viewpoint_free(Viewpoint *viewpoint);
/* Adds the thread's user, and moves to its root. */
void viewpoint_update(Viewpoint *viewpoint, const Task *thread);

/* A root other than ours is held open, with its mounts, so that it can be read just after the
 * process has gone. Once it is let go, only the lines that were quoted before can be quoted. */
bool viewpoint_holds_root(const Viewpoint *viewpoint);
void viewpoint_release_root(Viewpoint *viewpoint);
/* How many viewpoints hold one. */
guint count_held_roots(void);

/* Reads each file once for all the viewpoints that are alike. */
typedef struct Quoter Quoter;

Quoter *quoter_new(Profile *strings);
void quoter_free(Quoter *quoter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Quoter, quoter_free)

/* The quote's strings are interned. `file` may be NULL. */
Quote quote_line(Quoter *quoter, Viewpoint *viewpoint, const char *file, uint32_t line);
