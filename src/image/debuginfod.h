/* Debug files from the servers in DEBUGINFOD_URLS. The client library is loaded on first use,
 * since it brings curl and thirty other libraries that most runs do not need. */
#pragma once

#include "image/image.h"

/* NULL if no server has it; with *error if none could be asked. It may wait for the network. */
Image *debuginfod_fetch(const char *build_id, GError **error);
