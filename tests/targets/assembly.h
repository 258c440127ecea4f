/* What targets need that takes assembly. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#define INLINE static inline __attribute__((always_inline))

#ifdef __aarch64__
#include "assembly_aarch64.h"
#else
#include "assembly_x86_64.h"
#endif
