/* The command and the environment, which the kernel put at the top of the main stack. A note has
 * only the command's first 80 bytes. */
#pragma once

#include "core/core_file.h"

typedef struct {
	char **command; /* NULL if it is lost */
	char **environment; /* never NULL */
} StartStack;

StartStack read_start_stack(CoreFile *core);
void start_stack_clear(StartStack *start);
