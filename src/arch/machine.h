/* The registers and the conventions of the machine that stackshot is built for. Code for one
 * machine goes in a file that is named for it, such as registers_x86_64.c. */
#pragma once

#include <asm/perf_regs.h>
#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/user.h>

#if defined(__x86_64__)
#include "arch/machine_x86_64.h"
#elif defined(__aarch64__)
#include "arch/machine_aarch64.h"
#else
#error "stackshot runs on x86-64 and AArch64 only"
#endif

enum { SYSCALL_BYTES = sizeof SYSCALL_CODE - 1 };
