/* Puts an ELF file together again from the segments that a process has loaded. */
#pragma once

#include "base/base.h"

enum { MAX_REBUILT_BYTES = 512 << 20 };

/* The result has code, unwind tables and dynamic symbols, but no sections. NULL if there is no
 * sound ELF header at the address. */
GBytes *rebuild_elf(ReadFunction read, void *source, uint64_t header_address);
