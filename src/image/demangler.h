/* libiberty's demanglers, kept within bounds of time, stack and output. */
#pragma once

#include <stdbool.h>

enum { MAX_MANGLED_BYTES = 8192, MAX_DEMANGLED_BYTES = 1 << 18 };

/* Each is NULL for a symbol that is not of its language, or is past the limits. */
char *run_rust_demangler(const char *symbol);
char *run_cxx_demangler(const char *symbol, bool with_parameters);
