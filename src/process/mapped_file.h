/* Finds the file behind a mapping. Its path is only a hint: the file may have been replaced since,
 * or live in another mount namespace. */
#pragma once

#include "process/process_view.h"

/* An O_PATH descriptor of a regular file that is verified to be the mapped one, or -1. If
 * descriptors have run out, errno says so. */
int mapped_file_find(const Mapping *mapping, pid_t tid, int root_fd);

/* Opens for reading what an O_PATH descriptor stands for. */
int reopen_for_reading(int path_fd);

/* Asks the kernel which file is at exactly these addresses now. */
MappingState mapped_file_state(const Mapping *mapping, pid_t tid);
