/* Numbers and times as people type them. `name` is the option's, for the message. */
#pragma once

#include "base/base.h"

bool parse_integer(const char *name, const char *value, int64_t least, int64_t most,
		   int64_t *number, GError **error);
bool parse_duration(const char *name, const char *value, bool may_be_zero, int64_t *duration_ns,
		    GError **error);
/* Returns what follows the number, in lower case and without spaces around it. */
char *split_quantity(const char *value, double *number);
