/* Makes a core file readable at any offset, though it be compressed or come through a pipe. */
#pragma once

#include "base/base.h"

enum { MAX_UNPACKED_GIB = 256 };

/* Returns `fd` duplicated, or a sparse copy that has no name; -1 on failure. A compressed stream
 * that breaks off gives what came before. */
int unpack_core(int fd, GError **error);
