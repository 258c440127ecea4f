/* The traced threads, and the ptrace requests that act on them. A request fails quietly on a thread
 * that has just been killed; its death is reported like any other. */
#pragma once

#include <signal.h>
#include <sys/ptrace.h>

#include "arch/instruction_displace_x86_64.h"
#include "base/cpu_set.h"
#include "mend/mend.h"

enum { SYSCALL_STOP = SIGTRAP | 0x80 };

typedef struct {
	uint64_t handler, flags, restorer, mask;
} KernelSigaction;

/* Reference-counted, with g_rc_box. */
typedef struct {
	pid_t pid;
	struct TrappedSpace *space; /* NULL while it runs a program that cannot be counted */
	KernelSigaction trap_action; /* what the program believes SIGTRAP does */
} TracedProcess;

typedef enum {
	MODE_RUNNING,
	MODE_STARTING,
	MODE_STEPPING, /* over one instruction */
	MODE_ENTERING_SYSCALL, /* the same, for a system call */
	MODE_IN_SYSCALL,
	MODE_ENTERING_HANDLER,
	MODE_FINISHING_EXEC,
} TraceMode;

typedef struct {
	uint64_t pc; /* of the original, also when a copy runs */
	Instruction instruction;
	bool is_unknown, is_copy;
	bool sets_trap_action, reads_ignored_action;
	KernelSigaction new_trap_action;
	uint64_t action_argument; /* the program's own, while the call has another */
} SingleStep;

typedef struct {
	pid_t tid;
	TracedProcess *process;
	TraceMode mode;
	SingleStep step;
	uint64_t last_pc; /* as read or set, for when resuming it swallowed its exit stop */
	uint64_t plantings_seen; /* of its space, when it was last resumed */
	bool blocks_trap; /* as the program believes */
	bool is_loading; /* a library, so its system calls are traced */
	bool is_parked; /* stopped, to be let go */
	bool has_event; /* a stop that waits in the queue */
	bool was_killed; /* out of the stop that is being handled, so it must not be resumed */
	bool is_exiting;
	int signal_to_pass;

	Mend *mend; /* while it makes the rest of a call */
	PtraceRegisters after_mend;
	bool must_not_mend;

	uint32_t recent_stops;
	bool is_pinned, was_pinned;
	CpuSet own_cpus;
} Tracee;

typedef struct {
	pid_t tid;
	int status;
} TraceEvent;

bool tracee_get_registers(Tracee *tracee, PtraceRegisters *registers);
bool tracee_set_registers(Tracee *tracee, const PtraceRegisters *registers);
bool tracee_get_signal(Tracee *tracee, siginfo_t *info);
uint64_t tracee_signal_mask(const Tracee *tracee);
void tracee_set_signal_mask(const Tracee *tracee, uint64_t mask);
/* A field of /proc/PID/status that is a set of signals, such as SigCgt. */
uint64_t tracee_signal_set(const Tracee *tracee, const char *field);
/* Fails where the thread itself would fault. */
WordAccess tracee_memory(Tracee *tracee);

/* Resumes it, with signal_to_pass. */
void tracee_request(Tracee *tracee, enum __ptrace_request request);

/* Sleeps until a child has changed state, or at the latest until the deadline. */
void wait_for_child(int64_t deadline_ns);
/* Waits for this thread alone, and not for ever. */
bool tracee_wait(const Tracee *tracee, int64_t deadline_ns, int *status);
/* Leaves a stop for the main loop, to be handled first or last. */
void tracee_queue(Tracee *tracee, GQueue *events, int status, bool first);

/* Makes the thread run a system call from the instruction at `pc`, and puts it back as it was. It
 * must not be stopped inside another call. A stop that is not expected goes into `events`. */
int64_t tracee_inject(Tracee *tracee, GQueue *events, uint64_t pc, const Syscall *call);
