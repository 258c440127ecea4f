/* Where bash is in its script, by the variables that it exports for loadable builtins. It has no
 * frames of its own to walk, so it is read without a pause, at the moment of the shot. */
#pragma once

#include "runtime/interpreter.h"

#define SHELL_SIGNATURE "execute_command_internal"

typedef struct {
	Memory *memory;
	uint64_t line, command_line, is_forking, is_waiting; /* the addresses of these variables */
	uint64_t last_child, last_background_child;
	uint64_t globals;
	uint64_t functions, sources, call_lines; /* FUNCNAME and its kin, once they are found */
} Shell;

typedef struct {
	char *function, *file;
	uint32_t line;
} ShellFrame;

/* False if it lacks what we need. */
bool shell_open(Shell *shell, const Host *host);

/* A child, for asking about the line that started it. */
typedef struct {
	pid_t pid; /* as the shell knows it */
	bool is_read_from; /* the shell is blocked in a read, as of a $(substitution) */
} ShellChild;

/* Of ShellFrame, innermost first; NULL if it runs no script file, or was caught in a change. With a
 * `child`, also if the shell has left that child's line. */
GArray *shell_read(Shell *shell, const ShellChild *child);
