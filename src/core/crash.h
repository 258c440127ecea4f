/* The signal that ended a process, which its core's first thread got. */
#pragma once

#include "core/core_file.h"

/* "SIGSEGV"; NULL for a core of a process that went on, as gcore's are. */
const char *crash_signal_name(const CoreFile *core);
/* "address 0x10 is not mapped", "sent by pid 12"; NULL when unknown. */
char *crash_cause(const CoreFile *core);
