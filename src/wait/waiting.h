/* Works out what a blocked thread is waiting for. */
#pragma once

#include "wait/wait.h"

Wait explain_wait(const WaitContext *context, const Syscall *call, uint64_t pc);

/* The path that a system call was given; NULL if it is empty, or cannot be read whole. */
char *read_path(ReadFunction read, void *memory, uint64_t address);
