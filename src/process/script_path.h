/* Finds the files that a process names relative to its working directory. */
#pragma once

#include "process/address_space.h"

/* As the process itself would spell it. NULL if it cannot be read. */
char *working_directory_of(const AddressSpace *space);

/* The absolute path, if there is such a file in the directory, which may be NULL. */
char *path_in_directory(const AddressSpace *space, const char *directory, const char *relative);
