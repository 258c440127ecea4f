/* Registers as ptrace, /proc and perf events give them. */
#pragma once

#include "arch/syscalls.h"

/* Completes what the kernel gave for a stop or in a core. `read` is on the thread's memory. */
void registers_find_call(PtraceRegisters *registers, ReadFunction read, void *source);
void registers_from_ptrace(const PtraceRegisters *from, Snapshot *snapshot, Syscall *call);
void registers_from_syscall(const Syscall *call, uint64_t sp, uint64_t pc, Snapshot *snapshot);

/* For sample_regs_user. A sample then holds REGISTER_COUNT values. */
uint64_t perf_register_mask(void);
void registers_from_perf(const uint64_t *values, Snapshot *snapshot);
/* For those from a perf event. */
bool registers_are_in_syscall(const Registers *registers, ReadFunction read, void *source);

/* The call that a perf event found a thread in, or NO_SYSCALL if its number is lost.
 * `callers_arguments` is where the stack arguments of the leaf's caller begin, or 0. */
Syscall registers_made_call(const Snapshot *snapshot, uint64_t callers_arguments, ReadFunction read,
			    void *source);

/* The call that a stopped thread is returning from, or NO_SYSCALL. `read` is on its memory. */
Syscall registers_finished_call(const PtraceRegisters *registers, ReadFunction read, void *source);
int64_t syscall_result(const PtraceRegisters *registers);
PtraceRegisters registers_with_result(PtraceRegisters registers, int64_t result);
uint64_t registers_sp(const PtraceRegisters *registers);
uint64_t registers_pc(const PtraceRegisters *registers);

/* Whether the kernel has switched its breakpoints off to step it over one, which letting it go
 * would cancel. They would then stay off. */
bool registers_are_stepping(const PtraceRegisters *registers);

/* At a system-call stop: whether the thread is on its way in. */
bool registers_enter_call(const PtraceRegisters *registers);
Syscall registers_entered_call(const PtraceRegisters *registers);
/* On the way in: makes it this call instead. */
PtraceRegisters registers_entering(PtraceRegisters registers, const Syscall *call);
/* On the way out: goes back to the instruction that made the call, to make this one. */
PtraceRegisters registers_before(PtraceRegisters registers, const Syscall *call);
