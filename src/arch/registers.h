/* Registers as ptrace, /proc and perf events give them. */
#pragma once

#include "arch/syscalls.h"

typedef struct user_regs_struct PtraceRegisters;

void registers_from_ptrace(const PtraceRegisters *from, Snapshot *snapshot, Syscall *call);
void registers_from_syscall(const Syscall *call, uint64_t sp, uint64_t pc, Snapshot *snapshot);

/* For sample_regs_user. A sample then holds REGISTER_COUNT values. */
uint64_t perf_register_mask(void);
void registers_from_perf(const uint64_t *values, Snapshot *snapshot);

int64_t syscall_result(const PtraceRegisters *registers);
/* If a stop made a system call fail with EINTR, changes the registers so that it starts again
 * instead. Returns whether they changed. */
bool restart_interrupted_call(PtraceRegisters *registers);
