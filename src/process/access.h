/* Whether a process can be sampled, and if not, the real cause and its remedy. */
#pragma once

#include "process/task.h"

/* The facts on which the kernel's refusal rests. */
typedef struct {
	bool we_are_root, we_have_ptrace_capability;
	bool same_user, dumpable, has_more_capabilities;
	uid_t owner;
	int yama_scope;
} AccessFacts;

char *explain_denial(const AccessFacts *facts);
/* Whether this errno is one. An exiting thread's files in /proc become root's, which is none. */
bool task_was_refused(Task *task, int reason);
/* For a thread whose stack we were not allowed to read. */
char *task_explain_denial(Task *task);
/* For a thread that we can read but could not seize; NULL if it is merely exiting. */
char *task_explain_refused_pause(Task *task, bool *is_traced);

bool we_have_ptrace_capability(void);
/* Whether a program is setuid or setgid, or has file capabilities. A tracer can cost it those. */
bool program_gains_privilege(const char *path);
/* Whether we would, if this thread ran such a program. */
bool tracing_withholds_privilege(Task *task);

bool task_is_32_bit(const Task *task);

/* Fails unless the process, or the one that this thread belongs to, can be sampled. Replaces a
 * thread's id with its process's. `gently` is without stopping blocked threads. */
bool check_target(pid_t *pid, bool gently, GError **error);
/* Fails if this kernel or sandbox hides what it takes to read a thread without stopping it. */
bool check_gentle_sampling(GError **error);
