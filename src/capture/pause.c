#include "capture/pause.h"

#include <elf.h>
#include <libunwind-ptrace.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

bool pause_request(Pause *pause, pid_t pid, pid_t tid)
{
	*pause = (Pause){ pid, tid, now_ns() };
	/* No PTRACE_O_TRACEEXIT: a thread held at its exit would block an exec in its process,
	 * which would block our next seize, for ever. */
	if (ptrace(PTRACE_SEIZE, tid, 0, 0))
		return false;
	/* If this fails, the thread is dead, and pause_poll will say so. */
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	return true;
}

static bool transfer_registers(Pause *pause, int request)
{
	struct iovec span = { &pause->registers, sizeof pause->registers };
	return ptrace(request, pause->tid, NT_PRSTATUS, &span) == 0 &&
	       span.iov_len == sizeof pause->registers;
}

void pause_reap(pid_t pid, pid_t tid)
{
	/* A main thread's status belongs to its parent, which may be us. */
	siginfo_t info = { 0 };
	int flags = WEXITED | WNOHANG | __WALL;
	if (tid != pid && waitid(P_PID, tid, &info, flags | WNOWAIT) == 0 && info.si_pid &&
	    info.si_code != CLD_TRAPPED)
		waitid(P_PID, tid, &info, flags);
}

PauseState pause_poll(Pause *pause)
{
	/* WNOWAIT leaves an intercepted signal with the thread, should we be killed now. */
	siginfo_t info = { 0 };
	if (waitid(P_PID, pause->tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
		return PAUSE_GONE;
	if (!info.si_pid)
		return PAUSE_PENDING;
	if (info.si_code != CLD_TRAPPED) {
		pause_reap(pause->pid, pause->tid);
		return PAUSE_GONE;
	}
	bool is_event = info.si_status >> 8;
	pause->intercepted_signal = is_event ? 0 : info.si_status;
	pause->has_registers = transfer_registers(pause, PTRACE_GETREGSET);
	/* Repaired at once, so that it holds even if we are killed before the release. */
	if (pause->has_registers && restart_interrupted_call(&pause->registers))
		transfer_registers(pause, PTRACE_SETREGSET);
	return PAUSE_STOPPED;
}

bool pause_release(Pause *pause)
{
	return ptrace(PTRACE_DETACH, pause->tid, 0, (long)pause->intercepted_signal) == 0;
}

size_t pause_read(void *source, uint64_t address, void *buffer, size_t size)
{
	const Pause *pause = source;
	void *thread = _UPT_create(pause->tid);
	size_t done = 0;
	for (unw_word_t word;
	     done < size && _UPT_access_mem(NULL, address + done, &word, 0, thread) == 0;) {
		size_t part = MIN(sizeof word, size - done);
		memcpy((char *)buffer + done, &word, part);
		done += part;
	}
	_UPT_destroy(thread);
	return done;
}
