/* Mends from inside alone, and the thread blocks in the rest of its call as long as it needs. */
#include "mend/mend_state.h"

Mend *mend_begin_lent(const Pause *pause)
{
	g_autoptr(Mend) mend = mend_await(pause);
	mend->stopped = pause->registers;
	Syscall call = pause_finished_call(&mend->pause);
	int64_t result = syscall_result(&mend->stopped);
	TransferVerdict verdict = transfer_judge(&mend->transfer, &mend->caller, &call, result);
	if (verdict == TRANSFER_WHOLE || verdict == TRANSFER_IN_DOUBT || mend_has_real_signal(mend))
		return NULL;
	/* Only a peek starts afresh, as any other call might never outlast the next signal. */
	bool repeats = verdict == TRANSFER_REPEATABLE &&
		       mend->transfer.descriptor.kind == DESCRIPTOR_SOCKET;
	mend->inside =
		(InsideMend){ repeats, .first_result = result, .must_block = true, .peer = -1 };
	return mend_step_inside(mend) == MEND_OPEN ? g_steal_pointer(&mend) : NULL;
}

bool mend_take_stop(Mend *mend, int status, bool must_end)
{
	pause_note_stop(&mend->pause, status);
	mend->must_end = must_end;
	if (mend->pause.cause == STOP_SIGNAL) /* which explains them */
		mend->inside.fruitless_calls = 0;
	return mend->pause.has_registers && mend_step_inside(mend) == MEND_OPEN;
}
