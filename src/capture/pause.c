#include "capture/pause.h"

#include <libunwind-ptrace.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "capture/pause_registers.h"
#include "process/task.h"

enum { SYSCALL_TRAP = SIGTRAP | 0x80 };

bool pause_seize(Pause *pause, Tracer *tracer, pid_t pid, pid_t tid)
{
	tracer_expect_stall(tracer);
	*pause = (Pause){ tracer, pid, tid, now_ns() };
	/* No PTRACE_O_TRACEEXIT: a thread held at its exit would block an exec in its process,
	 * which would block our next seize, for ever. */
	if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD))
		return false;
	tracer_add(pause->tracer, pause->pid, pause->tid);
	return true;
}

void pause_interrupt(Pause *pause)
{
	/* If this fails, the thread is dead or has a new id, and pause_poll will say so. */
	ptrace(PTRACE_INTERRUPT, pause->tid, 0, 0);
}

bool pause_transfer_set(const Pause *pause, int request, int set, const void *values, size_t size)
{
	struct iovec span = { (void *)values, size };
	return ptrace(request, pause->tid, (long)set, &span) == 0 && span.iov_len == size;
}

static StopCause cause_of(int status)
{
	int event = status >> 8;
	if (event == PTRACE_EVENT_EXEC)
		return STOP_EXEC;
	if (event)
		return (status & 0xff) == SIGTRAP ? STOP_ASKED : STOP_JOB_CONTROL;
	return status == SYSCALL_TRAP ? STOP_SYSCALL : STOP_SIGNAL;
}

/* Another thread's exec ends the main thread unreported, and a wait for our own child goes on. */
static bool has_been_replaced(Pause *pause)
{
	int64_t current_ns = now_ns();
	if (pause->tid != pause->pid ||
	    current_ns - MAX(pause->checked_ns, pause->requested_ns) < 5 * NS_PER_MS)
		return false;
	pause->checked_ns = current_ns;
	return !traces_main_thread(pause->pid);
}

static PauseState give_up(const Pause *pause)
{
	tracer_remove(pause->tracer, pause->tid);
	return PAUSE_GONE;
}

/* A thread that execs takes over the main thread's id, and also its pause if it has one. */
static PauseState follow_exec(Pause *pause)
{
	if (tracer_holds(pause->tracer, pause->pid) || !traces_main_thread(pause->pid))
		return give_up(pause);
	tracer_remove(pause->tracer, pause->tid);
	pause->tid = pause->pid;
	tracer_add(pause->tracer, pause->pid, pause->tid);
	return PAUSE_PENDING;
}

void pause_note_stop(Pause *pause, int status)
{
	pause->cause = cause_of(status);
	pause->intercepted_signal = pause->cause == STOP_SIGNAL ? status : 0;
	pause->lacks_argument = false;
	pause->has_registers = pause_read_registers(pause);
}

PauseState pause_poll(Pause *pause)
{
	pause->tracer->polls++;
	/* WNOWAIT leaves an intercepted signal with the thread, should we be killed now. */
	siginfo_t info = { 0 };
	if (waitid(P_PID, pause->tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
		return follow_exec(pause);
	if (!info.si_pid)
		return has_been_replaced(pause) ? give_up(pause) : PAUSE_PENDING;
	if (info.si_code != CLD_TRAPPED) {
		reap_traced(pause->pid, pause->tid);
		return give_up(pause);
	}
	/* If its id has changed, the kernel takes no request until this event has been consumed. */
	if (cause_of(info.si_status) == STOP_EXEC)
		waitid(P_PID, pause->tid, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | __WALL);
	pause_note_stop(pause, info.si_status);
	return PAUSE_STOPPED;
}

bool pause_release(Pause *pause)
{
	if (ptrace(PTRACE_DETACH, pause->tid, 0, (long)pause->intercepted_signal))
		return false;
	tracer_remove(pause->tracer, pause->tid);
	return true;
}

bool pause_run_to_syscall(Pause *pause)
{
	return ptrace(PTRACE_SYSCALL, pause->tid, 0, (long)pause->intercepted_signal) == 0;
}

bool pause_finish_step(Pause *pause)
{
	return ptrace(PTRACE_SINGLESTEP, pause->tid, 0, 0) == 0;
}

Syscall pause_finished_call(Pause *pause)
{
	return pause->has_registers ? registers_finished_call(&pause->registers, pause_read, pause)
				    : (Syscall){ NO_SYSCALL };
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

size_t pause_peek(void *source, uint64_t address, void *buffer, size_t size)
{
	return read_present_memory(((Pause *)source)->tid, address, buffer, size);
}

uint64_t pause_make_room(Pause *pause, uint64_t sp, size_t size)
{
	uint64_t address = sp - RED_ZONE_BYTES - size, unused;
	/* This makes the main thread's stack grow that far, which pause_poke would not. */
	pause_read(pause, address, &unused, sizeof unused);
	return address;
}

bool pause_poke(const Pause *pause, uint64_t address, const void *buffer, size_t size)
{
	struct iovec ours = { (void *)buffer, size }, theirs = { (void *)address, size };
	return process_vm_writev(pause->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}
