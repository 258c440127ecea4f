/* Opens a file only if every user could. */
#pragma once

/* Like open_regular_file, on our own path. If the file lies under `folder`, which may be NULL and
 * has no links in it, that folder and those above it need not be open to all. */
int open_public_file(const char *path, const char *folder);
