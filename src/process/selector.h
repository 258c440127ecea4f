/* Processes as people know them: by name, by pid file or by control group. */
#pragma once

#include <sys/types.h>

#include "base/base.h"

typedef enum { SELECT_BY_NAME, SELECT_BY_PID_FILE, SELECT_BY_CGROUP } SelectorKind;

typedef struct {
	SelectorKind kind;
	char *text; /* a glob, a file, or a group's folder */
} Selector;

Selector *selector_new(SelectorKind kind, const char *text);
void selector_free(Selector *selector);

/* Of pid_t: those that it stands for now. Never our own, a zombie's or a kernel thread's. Fails if
 * there are none; the reason takes time to find, so `error` should be NULL unless it is wanted. */
GArray *selector_find(const Selector *selector, GError **error);
