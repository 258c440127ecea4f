/* Stops one thread with ptrace and lets it go again, attached for no longer than that.
 *
 * One thread of ours must do all of a pause. A target thread that never stops cannot be detached;
 * it is released when that thread of ours ends. */
#pragma once

#include <sys/types.h>

#include "arch/registers.h"

typedef struct {
	pid_t pid, tid;
	int64_t requested_ns;
	int intercepted_signal;
	bool has_registers; /* not in a 32-bit thread */
	PtraceRegisters registers;
} Pause;

typedef enum { PAUSE_PENDING, PAUSE_STOPPED, PAUSE_GONE } PauseState;

/* Asks the thread to stop. On failure, errno says why. */
bool pause_request(Pause *pause, pid_t pid, pid_t tid);
/* Never waits. After PAUSE_STOPPED, the registers have been read. */
PauseState pause_poll(Pause *pause);
/* Lets a stopped thread go on as though nothing had happened, as far as that can be done.
 * False if it has been killed meanwhile: it is then still ours, until pause_poll finds it gone. */
bool pause_release(Pause *pause);

/* Reaps the thread if it died while traced. Any thread of ours may call this. */
void pause_reap(pid_t pid, pid_t tid);

/* A ReadFunction on a stopped Pause, through libunwind-ptrace. */
size_t pause_read(void *source, uint64_t address, void *buffer, size_t size);
