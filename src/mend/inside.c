/* Has the thread itself make the rest of its call, and adds up the results. That suits every kind
 * of call, and it is the same call, so a seccomp filter allows it. But if we were killed meanwhile,
 * the program would see the result of the rest alone. So outside.c is preferred, and a thread that
 * blocks here is called back, to wait for its peer stopped and with its count true. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/syscall.h>

#include "mend/mend_state.h"

enum { MOST_FRUITLESS_CALLS = 1000 };
/* Where we cannot see when its peer is ready, its wait grows by at most this part, or this time. */
enum { DELAY_ONE_PART_IN = 8 };
#define LONGEST_DELAY_NS (100 * NS_PER_MS)

/* Arguments for part of a span or of a message. */
typedef struct {
	struct mmsghdr message;
	struct iovec span;
} Scratch;

static void add_to_argument(Syscall *call, Argument which, int64_t amount)
{
	syscall_set_argument(call, which, syscall_argument(call, which) + amount);
}

static bool store_scratch(Mend *mend, struct iovec span)
{
	uint64_t address =
		pause_make_room(&mend->pause, registers_sp(&mend->stopped), sizeof(Scratch));
	/* Names and control data went with the first part. */
	Scratch scratch = { .span = span };
	scratch.message.msg_hdr.msg_iov = (void *)(address + offsetof(Scratch, span));
	scratch.message.msg_hdr.msg_iovlen = 1;
	mend->inside.scratch = address;
	return pause_poke(&mend->pause, address, &scratch, sizeof scratch);
}

static bool has_control_buffer(const Mend *mend)
{
	struct msghdr message;
	return !caller_read(&mend->caller, syscall_argument(&mend->transfer.call, SECOND), &message,
			    sizeof message) ||
	       message.msg_control;
}

static bool plan_rest_of_spans(Mend *mend, Syscall *rest)
{
	const Transfer *transfer = &mend->transfer;
	const SyscallTraits *traits = transfer->traits;
	uint64_t vector;
	g_autoptr(GArray) spans = transfer_spans(transfer, &mend->caller, &vector);
	guint skipped = skip_spans(spans, transfer->result);
	struct iovec stored;
	if (!spans->len ||
	    !caller_read(&mend->caller, vector + skipped * sizeof stored, &stored, sizeof stored))
		return false;
	struct iovec first = g_array_index(spans, struct iovec, 0);
	if (traits->shape == SHAPE_VECTOR && first.iov_len == stored.iov_len &&
	    transfer->goal == transfer->capacity) {
		add_to_argument(rest, traits->data, (int64_t)(skipped * sizeof stored));
		syscall_set_argument(rest, traits->length, spans->len);
		return true;
	}
	first.iov_len = MIN(first.iov_len, (size_t)(transfer->goal - transfer->result));
	if (!store_scratch(mend, first))
		return false;
	if (traits->shape == SHAPE_MESSAGE) {
		syscall_set_argument(rest, traits->data, mend->inside.scratch);
		/* The size of that buffer has been overwritten, and descriptors would be lost. */
		return traits->writes || !has_control_buffer(mend);
	}
	syscall_set_argument(rest, traits->data, mend->inside.scratch + offsetof(Scratch, span));
	syscall_set_argument(rest, traits->length, 1);
	return true;
}

static bool plan_rest_of_messages(Mend *mend, Syscall *rest)
{
	const Transfer *transfer = &mend->transfer;
	const SyscallTraits *traits = transfer->traits;
	struct mmsghdr last;
	uint64_t address;
	if (!transfer_has_partial_message(transfer, &mend->caller, &last, &address)) {
		add_to_argument(rest, traits->data, (int64_t)(transfer->result * sizeof last));
		syscall_set_argument(rest, traits->length, transfer->goal - transfer->result);
		return true;
	}
	g_autoptr(GArray) spans =
		read_spans(&mend->caller, (uintptr_t)last.msg_hdr.msg_iov, last.msg_hdr.msg_iovlen);
	skip_spans(spans, last.msg_len);
	if (!spans->len || (!traits->writes && last.msg_hdr.msg_control) ||
	    !store_scratch(mend, g_array_index(spans, struct iovec, 0)))
		return false;
	syscall_set_argument(rest, traits->data, mend->inside.scratch);
	syscall_set_argument(rest, traits->length, 1);
	return true;
}

static bool plan_rest(Mend *mend, Syscall *rest)
{
	const Transfer *transfer = &mend->transfer;
	const SyscallTraits *traits = transfer->traits;
	switch (traits->shape) {
	case SHAPE_VECTOR:
	case SHAPE_MESSAGE:
		return plan_rest_of_spans(mend, rest);
	case SHAPE_MESSAGES:
		return plan_rest_of_messages(mend, rest);
	case SHAPE_BUFFER:
		add_to_argument(rest, traits->data, transfer->result);
		break;
	case SHAPE_EVENTS:
		add_to_argument(rest, traits->data,
				(int64_t)(transfer->result * sizeof(struct io_event)));
		add_to_argument(rest, THIRD, -transfer->result);
		break;
	default:
		/* Having moved something, it would not have waited for its pipe. */
		if (rest->number == SYS_splice)
			rest->arguments[SIXTH - FIRST] |= SPLICE_F_NONBLOCK;
	}
	syscall_set_argument(rest, traits->length, transfer->goal - transfer->result);
	return true;
}

static MendOutcome finish(Mend *mend, MendOutcome outcome)
{
	mend_set_result(mend, mend->transfer.result);
	return outcome;
}

/* As though it had not yet made the call, which needs no more of us. */
static MendOutcome leave_to_repeat(Mend *mend)
{
	PtraceRegisters registers = registers_before(mend->stopped, &mend->transfer.call);
	pause_set_registers(&mend->pause, &registers);
	return MEND_DONE;
}

static MendOutcome call_again(Mend *mend)
{
	Syscall next = mend->transfer.call;
	mend->inside.scratch = 0;
	if (!mend->inside.repeats && !plan_rest(mend, &next))
		return finish(mend, MEND_FAILED);
	PtraceRegisters registers = registers_before(mend->stopped, &next);
	pause_set_registers(&mend->pause, &registers);
	mend->pause.intercepted_signal = 0;
	mend->inside.has_called = true;
	mend->inside.is_called_back = false;
	mend->inside.called_ns = now_ns();
	return mend_run_to_syscall(mend);
}

/* Returns whether it was the rest of one message that was moved, and not more messages. */
static bool add_to_partial_message(Mend *mend, int64_t *result)
{
	struct mmsghdr last, part;
	uint64_t address;
	if (!mend->inside.scratch ||
	    !transfer_has_partial_message(&mend->transfer, &mend->caller, &last, &address) ||
	    !caller_read(&mend->caller, mend->inside.scratch, &part, sizeof part))
		return false;
	last.msg_len += part.msg_len;
	pause_poke(&mend->pause, address + offsetof(struct mmsghdr, msg_len), &last.msg_len,
		   sizeof last.msg_len);
	*result = part.msg_len;
	return true;
}

/* These two take in the result of a call, and return whether there is more to do. */

static bool count_rest(Mend *mend, int64_t result)
{
	Transfer *transfer = &mend->transfer;
	if (result > 0 || transfer->traits->shape == SHAPE_SUBMISSIONS)
		mend->verdict = MEND_DONE;
	/* A socket answers so only if it has a timeout. */
	mend->inside.must_block |= result == -EINTR &&
				   transfer->descriptor.kind == DESCRIPTOR_SOCKET &&
				   !transfer->socket.has_known_options;
	if (result <= 0)
		return syscall_was_interrupted(result);
	mend->inside.moved_ns = now_ns();
	if (!add_to_partial_message(mend, &result))
		transfer->result += result;
	struct mmsghdr last;
	uint64_t address;
	return result && (transfer->result < transfer->goal ||
			  transfer_has_partial_message(transfer, &mend->caller, &last, &address));
}

static bool count_repeat(Mend *mend, int64_t result)
{
	Transfer *transfer = &mend->transfer;
	/* The stop undid the part that it reported, or else, on average, half a call. */
	int64_t took_ns = now_ns() - mend->inside.called_ns;
	int64_t first = mend->inside.first_result;
	mend->cost_ns += first > 0 && result >= first ? (int64_t)((double)took_ns * first / result)
						      : took_ns / 2;
	mend->verdict = MEND_DONE;
	if (syscall_was_interrupted(result))
		return true;
	transfer->result = result;
	/* Cut again, by a signal that is queued only because we are watching. */
	Signals signals;
	return result > 0 && result < transfer->goal && task_read_signals(&mend->task, &signals) &&
	       signals.pending && !(signals.pending & ~signals.discarded) &&
	       (transfer->traits->shape != SHAPE_COPY || mend_rewind_copy(mend));
}

void mend_watch_inside(Mend *mend)
{
	InsideMend *inside = &mend->inside;
	const Transfer *transfer = &mend->transfer;
	/* What ends a ring's wait can pass unseen by a thread that is not waiting. */
	if (inside->repeats || inside->is_called_back || inside->must_block ||
	    transfer->traits->shape == SHAPE_SUBMISSIONS ||
	    syscall_argument(&transfer->call, transfer->traits->timeout))
		return;
	TaskStat stat;
	inside->is_called_back = task_read_stat(&mend->task, &stat) && stat.state == 'S';
	if (inside->is_called_back)
		pause_interrupt(&mend->pause);
}

static bool peer_is_ready(const Mend *mend)
{
	struct pollfd state = { mend->inside.peer,
				mend->transfer.traits->writes ? POLLOUT : POLLIN };
	return poll(&state, 1, 0) > 0;
}

static MendOutcome hold_for_peer(Mend *mend)
{
	InsideMend *inside = &mend->inside;
	const Transfer *transfer = &mend->transfer;
	mend_set_result(mend, transfer->result);
	if (transfer->descriptor.kind == DESCRIPTOR_SOCKET &&
	    (transfer->traits->writes || transfer->socket.low_water <= 1))
		inside->peer = descriptor_borrow(&mend->task, &transfer->descriptor);
	/* Then it says nothing of what the call has just waited for. */
	if (peer_is_ready(mend))
		close_descriptor(&inside->peer);
	int64_t current_ns = now_ns();
	int64_t delay_ns =
		MIN((current_ns - inside->moved_ns) / DELAY_ONE_PART_IN, LONGEST_DELAY_NS);
	inside->next_try_ns = inside->peer >= 0 ? INT64_MAX : current_ns + delay_ns;
	mend->awaits_peer = inside->is_held = true;
	return MEND_OPEN;
}

static MendOutcome await_peer(Mend *mend)
{
	InsideMend *inside = &mend->inside;
	if (mend_wait_is_over(mend, inside->moved_ns))
		return mend->verdict;
	if (mend->must_end)
		return MEND_FAILED;
	if (now_ns() < inside->next_try_ns && !peer_is_ready(mend))
		return MEND_OPEN;
	close_descriptor(&inside->peer);
	mend->awaits_peer = inside->is_held = false;
	return call_again(mend);
}

MendOutcome mend_step_inside(Mend *mend)
{
	InsideMend *inside = &mend->inside;
	Pause *pause = &mend->pause;
	if (inside->is_held)
		return await_peer(mend);
	bool has_returned =
		pause->cause == STOP_SYSCALL && !registers_enter_call(&pause->registers);
	if (inside->has_called && pause->cause == STOP_SYSCALL && !has_returned) {
		if (mend->must_end)
			pause_interrupt(pause);
		return mend_run_to_syscall(mend);
	}
	if (has_returned) {
		int64_t result = syscall_result(&pause->registers);
		bool has_more =
			inside->repeats ? count_repeat(mend, result) : count_rest(mend, result);
		bool is_fruitful = (result > 0 && !inside->repeats) || inside->is_called_back;
		inside->fruitless_calls = is_fruitful ? 0 : inside->fruitless_calls + 1;
		if (!has_more)
			return finish(mend, mend->verdict);
	}
	if (inside->has_called && mend_has_real_signal(mend))
		return inside->repeats ? leave_to_repeat(mend) : finish(mend, mend->verdict);
	if (mend->must_end || inside->fruitless_calls > MOST_FRUITLESS_CALLS)
		return inside->repeats ? leave_to_repeat(mend) : finish(mend, MEND_FAILED);
	return has_returned && inside->is_called_back && !inside->must_block ? hold_for_peer(mend)
									     : call_again(mend);
}
