/* A traced thread is woken by signals that it ignores, and by our own interrupts. That must not
 * show in the result of the system call that it was making. */
#include <sys/wait.h>

#include "count/tracer.h"

static void restart_failed_call(Tracee *tracee, const PtraceRegisters *registers)
{
	StopEffect effect = syscall_traits((long)registers->orig_rax)->effect;
	if (effect != EFFECT_FAILS && effect != EFFECT_FAILS_ON_SOCKET)
		return;
	PtraceRegisters restarting = registers_with_result(*registers, RESTART_UNLESS_HANDLED);
	tracee_set_registers(tracee, &restarting);
}

static void finish_transfer(Tracee *tracee, const PtraceRegisters *registers)
{
	/* The thread can stop again before it has seen a result that stays short. */
	if (tracee->mode != MODE_RUNNING || tracee->must_not_mend ||
	    !memcmp(registers, &tracee->after_mend, sizeof *registers))
		return;
	tracee->mend = mend_begin_lent(&(Pause){ .pid = tracee->process->pid,
						 .tid = tracee->tid,
						 .has_registers = true,
						 .registers = *registers });
	if (tracee->mend)
		tracee->signal_to_pass = 0;
}

void mend_disturbed_call(Tracee *tracee)
{
	PtraceRegisters registers;
	if (!tracee_get_registers(tracee, &registers))
		return;
	if (syscall_result(&registers) == -EINTR)
		restart_failed_call(tracee, &registers);
	else if (syscall_result(&registers) > 0)
		finish_transfer(tracee, &registers);
}

bool goes_on_mending(Tracee *tracee, int status)
{
	if (!tracee->mend)
		return false;
	int event = status >> 16;
	bool lives = WIFSTOPPED(status) && (!event || event == PTRACE_EVENT_STOP);
	if (lives && mend_take_stop(tracee->mend, status >> 8, tracee->must_not_mend))
		return true;
	g_clear_pointer(&tracee->mend, mend_release);
	if (lives)
		tracee_get_registers(tracee, &tracee->after_mend);
	return false;
}

void give_up_mending(Counter *counter)
{
	g_autoptr(GPtrArray) tracees = list_tracees(counter);
	for_each (Tracee, tracee, tracees) {
		tracee->must_not_mend = true;
		if (tracee->mend)
			ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
	}
}
