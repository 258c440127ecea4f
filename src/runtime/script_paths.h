/* Finds the scripts that a process knows by relative names. It may have left the directory in
 * which it opened them, so the one where it was first seen and the one that its shell was in are
 * tried too. */
#pragma once

#include "process/address_space.h"

typedef struct ScriptPaths ScriptPaths;

ScriptPaths *script_paths_new(const AddressSpace *space);
void script_paths_free(ScriptPaths *paths);

/* The absolute path in the process's world. NULL if `name` is no relative name of a file. */
char *script_paths_find(const ScriptPaths *paths, const char *name);
/* The same as it was first found, or else the name. Valid until the next call. */
const char *script_paths_recall(ScriptPaths *paths, const char *name);
