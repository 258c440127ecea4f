/* Stops one thread with ptrace and lets it go again, attached for no longer than that.
 *
 * One thread of ours must do all of a pause. A target thread that never stops cannot be detached;
 * it is released when that thread of ours ends. */
#pragma once

#include <sys/types.h>

#include "arch/registers.h"
#include "capture/tracer.h"

typedef enum {
	STOP_ASKED, /* by us */
	STOP_SIGNAL, /* on its way to take `intercepted_signal` */
	STOP_JOB_CONTROL,
	STOP_EXEC, /* before the first instruction of a new program */
	STOP_SYSCALL, /* after pause_run_to_syscall */
} StopCause;

typedef struct {
	Tracer *tracer;
	pid_t pid;
	pid_t tid; /* becomes the pid if the thread execs */
	int64_t requested_ns, checked_ns;
	StopCause cause;
	int intercepted_signal;
	bool has_registers; /* not in a 32-bit thread */
	bool lacks_argument; /* of the call that it is in, which therefore cannot be mended */
	PtraceRegisters registers;
} Pause;

typedef enum { PAUSE_PENDING, PAUSE_STOPPED, PAUSE_GONE } PauseState;

/* From now on the thread stops at any signal. On failure, errno says why. */
bool pause_seize(Pause *pause, Tracer *tracer, pid_t pid, pid_t tid);
void pause_interrupt(Pause *pause);
/* Never waits. After PAUSE_STOPPED, the cause and the registers have been read. */
PauseState pause_poll(Pause *pause);
/* Reads those for a stop that someone else has waited for. `status` is as in si_status. */
void pause_note_stop(Pause *pause, int status);

/* The rest are for a thread that has stopped. Those that return false have found it killed: it is
 * then still ours, until pause_poll finds it gone. */

/* Both pass on the intercepted signal. */
bool pause_release(Pause *pause);
bool pause_run_to_syscall(Pause *pause);
/* For a thread whose registers_are_stepping, and which has no such signal. It then runs on. */
bool pause_finish_step(Pause *pause);
bool pause_set_registers(const Pause *pause, const PtraceRegisters *registers);
/* The call whose result it has yet to see, if there is one. */
Syscall pause_finished_call(Pause *pause);

/* A ReadFunction on a Pause, a word at a time, through libunwind-ptrace. */
size_t pause_read(void *source, uint64_t address, void *buffer, size_t size);
/* Another, which may touch only what the thread itself could. */
size_t pause_peek(void *source, uint64_t address, void *buffer, size_t size);
/* Where so many bytes can go on its stack: in the place of a signal's frame. */
uint64_t pause_make_room(Pause *pause, uint64_t sp, size_t size);
bool pause_poke(const Pause *pause, uint64_t address, const void *buffer, size_t size);
