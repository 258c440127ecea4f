/* The text of -c. */
#pragma once

#include "base/base.h"

/* Splits -c's text by the shell's quoting rules, and refuses what only a shell could run. */
char **split_command(const char *text, GError **error);
