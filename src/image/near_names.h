/* Suggestions for a name that was not found. */
#pragma once

#include "base/base.h"

/* Up to three of the candidates (strings), best first and printable, as "a, b or c"; or NULL. */
char *near_names(const char *wanted, const GPtrArray *candidates);

/* Whether the two differ by no more than a slip of the fingers, or only in letter case. */
bool is_misspelling(const char *wanted, const char *name);
