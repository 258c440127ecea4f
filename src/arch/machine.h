/* The registers and the names of the machine that stackshot is built for. Code for one machine goes
 * in a file that is named for it, such as registers_x86_64.c. */
#pragma once

#if defined(__x86_64__)
#include "arch/machine_x86_64.h"
#else
#error "stackshot runs on x86-64 only"
#endif
