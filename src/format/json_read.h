/* Reads a saved run. The file is untrusted. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* "-" is standard input. An error begins with the file's name. */
Profile *read_saved_run(const char *path, GError **error);
