/* For a machine whose kernel has settled how a call goes on before it stops the thread. Simply set
 * back, the thread would lose the EINTR that a signal owes it, or come to restart_syscall. So it is
 * led into the call and interrupted there, and at that stop the kernel has yet to decide. */
#include "mend/mend_state.h"

static bool will_run_handler(Mend *mend)
{
	Signals signals;
	return task_read_signals(&mend->task, &signals) &&
	       (signals.pending | signal_bit(mend->pause.intercepted_signal)) & signals.caught;
}

static MendOutcome go_to_call(Mend *mend)
{
	if (!mend_has_real_signal(mend))
		return mend_run_to_syscall(mend);
	bool fails = mend->transfer.result == -EINTR || will_run_handler(mend);
	mend_set_result(mend, fails ? -EINTR : RESTART_ALWAYS);
	return MEND_NEEDLESS;
}

/* The first argument was then not the program's, and its EINTR was a real signal's. */
static bool refuses_argument(int64_t result)
{
	return result == -EBADF || result == -EINVAL || result == -ENOTSOCK || result == -EFAULT;
}

MendOutcome mend_step_restart(Mend *mend)
{
	Pause *pause = &mend->pause;
	if (pause->cause != STOP_SYSCALL)
		return go_to_call(mend);
	if (registers_enter_call(&pause->registers)) {
		PtraceRegisters registers =
			registers_entering(pause->registers, &mend->transfer.call);
		pause_set_registers(pause, &registers);
		pause_interrupt(pause);
		return mend_run_to_syscall(mend);
	}
	int64_t result = syscall_result(&pause->registers);
	if (result == -EINTR || result == RESTART_WITH_TIME_LEFT) {
		mend_set_result(mend, RESTART_UNLESS_HANDLED);
	} else if (mend->transfer.result == -EINTR && refuses_argument(result)) {
		mend_set_result(mend, -EINTR);
	} else if (result > 0) {
		/* It got somewhere this time, and may have been cut short in its turn. */
		Syscall call = mend->transfer.call;
		mend_judge_result(mend, &call, result);
		return mend->step(mend);
	}
	return MEND_DONE;
}
