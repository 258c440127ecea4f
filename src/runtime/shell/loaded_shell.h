/* A shell as one process has loaded it. */
#pragma once

#include "process/address_space.h"
#include "runtime/frame_pool.h"
#include "runtime/shell/shell.h"

typedef struct LoadedShell LoadedShell;

/* NULL unless the program is a shell that we can read. Once it has shown a script, its file is
 * added to the modules of `files`. */
LoadedShell *loaded_shell_new(AddressSpace *space, LoadedImage program, Memory *memory,
			      Profile *files);
void loaded_shell_free(LoadedShell *shell);

/* Of Location; otherwise as shell_read. */
GArray *loaded_shell_lines(LoadedShell *shell, FramePool *pool, const ShellChild *child);
