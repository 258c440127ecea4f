#include "mend/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { MOST_IN_ONE_CALL = 0x7ffff000 };

bool caller_read(const Caller *caller, uint64_t address, void *object, size_t size)
{
	return caller->read(caller->source, address, object, size) == size;
}

static uint64_t argument(const Transfer *transfer, Argument which)
{
	return syscall_argument(&transfer->call, which);
}

GArray *read_spans(const Caller *caller, uint64_t vector_address, uint64_t count)
{
	GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct iovec));
	g_array_set_size(spans, MIN(count, IOV_MAX));
	if (!caller_read(caller, vector_address, spans->data, spans->len * sizeof(struct iovec)))
		g_array_set_size(spans, 0);
	return spans;
}

GArray *transfer_spans(const Transfer *transfer, const Caller *caller, uint64_t *vector_address)
{
	uint64_t data = argument(transfer, transfer->traits->data);
	uint64_t length = argument(transfer, transfer->traits->length);
	*vector_address = data;
	if (transfer->traits->shape == SHAPE_BUFFER) {
		struct iovec only = { (void *)data, length };
		return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof only), &only, 1);
	}
	if (transfer->traits->shape == SHAPE_MESSAGE) {
		struct msghdr message = { 0 };
		caller_read(caller, data, &message, sizeof message);
		*vector_address = (uintptr_t)message.msg_iov;
		length = message.msg_iovlen;
	}
	return read_spans(caller, *vector_address, length);
}

guint skip_spans(GArray *spans, uint64_t bytes)
{
	guint whole = 0;
	for (; whole < spans->len; whole++) {
		struct iovec *span = &g_array_index(spans, struct iovec, whole);
		if (bytes < span->iov_len) {
			*span = (struct iovec){ (void *)((uintptr_t)span->iov_base + bytes),
						span->iov_len - bytes };
			break;
		}
		bytes -= span->iov_len;
	}
	g_array_remove_range(spans, 0, whole);
	return whole;
}

static int64_t bytes_in(const GArray *spans)
{
	uint64_t total = 0;
	for (guint i = 0; i < spans->len; i++)
		total += MIN(g_array_index(spans, struct iovec, i).iov_len, MOST_IN_ONE_CALL);
	return (int64_t)MIN(total, MOST_IN_ONE_CALL);
}

bool transfer_has_partial_message(const Transfer *transfer, const Caller *caller,
				  struct mmsghdr *message, uint64_t *address)
{
	const SyscallTraits *traits = transfer->traits;
	bool fills = traits->writes || argument(transfer, traits->message_flags) & MSG_WAITALL;
	*address = argument(transfer, traits->data) + (transfer->result - 1) * sizeof *message;
	if (traits->shape != SHAPE_MESSAGES || !transfer->result || !fills ||
	    !transfer->socket.is_stream || !caller_read(caller, *address, message, sizeof *message))
		return false;
	g_autoptr(GArray) spans = read_spans(caller, (uintptr_t)message->msg_hdr.msg_iov,
					     message->msg_hdr.msg_iovlen);
	return message->msg_len && message->msg_len < bytes_in(spans);
}

static bool never_waits(const Transfer *transfer, const Caller *caller)
{
	bool has_io_flags =
		transfer->call.number == SYS_preadv2 || transfer->call.number == SYS_pwritev2;
	return argument(transfer, transfer->traits->message_flags) & MSG_DONTWAIT ||
	       (has_io_flags && argument(transfer, SIXTH) & RWF_NOWAIT) ||
	       descriptor_flags(caller->task, &transfer->descriptor) & O_NONBLOCK;
}

/* Looks at the descriptor, and returns whether the call would wait for it. */
static bool waits_for_peer(Transfer *transfer, const Caller *caller)
{
	DescriptorKind kind = transfer->descriptor.kind;
	if ((kind != DESCRIPTOR_PIPE && kind != DESCRIPTOR_SOCKET && kind != DESCRIPTOR_TERMINAL) ||
	    never_waits(transfer, caller))
		return false;
	if (kind == DESCRIPTOR_SOCKET)
		transfer->socket = descriptor_socket_facts(caller->task, &transfer->descriptor,
							   transfer->traits->writes);
	return true;
}

/* How many bytes a read waits for. */
static int64_t least_read(const Transfer *transfer, const Caller *caller)
{
	if (transfer->descriptor.kind == DESCRIPTOR_TERMINAL)
		return descriptor_terminal_minimum(caller->task, &transfer->descriptor);
	if (!transfer->socket.is_stream)
		return 0;
	return argument(transfer, transfer->traits->message_flags) & MSG_WAITALL
		       ? transfer->capacity
		       : transfer->socket.low_water;
}

static TransferVerdict judge_bytes(Transfer *transfer, const Caller *caller)
{
	const SyscallTraits *traits = transfer->traits;
	uint64_t unused;
	g_autoptr(GArray) spans = transfer_spans(transfer, caller, &unused);
	transfer->goal = transfer->capacity = bytes_in(spans);
	if (transfer->result >= transfer->capacity)
		return TRANSFER_WHOLE;
	if (!traits->descriptor)
		return TRANSFER_REPEATABLE;
	transfer->descriptor = descriptor_of(caller->task, (int)argument(transfer, FIRST));
	if (transfer->descriptor.kind == DESCRIPTOR_GENERATOR)
		return TRANSFER_REPEATABLE;
	if (transfer->descriptor.kind == DESCRIPTOR_PIPE &&
	    (!traits->writes || transfer->capacity <= PIPE_BUF))
		return TRANSFER_WHOLE;
	if (!waits_for_peer(transfer, caller) || transfer->socket.has_error)
		return TRANSFER_WHOLE;
	if (traits->writes)
		return TRANSFER_CUT;
	int64_t least = least_read(transfer, caller);
	transfer->goal = MIN(least, transfer->capacity);
	if (transfer->goal <= MAX(transfer->result, 1))
		return TRANSFER_WHOLE;
	return argument(transfer, traits->message_flags) & MSG_PEEK ? TRANSFER_REPEATABLE
								    : TRANSFER_CUT;
}

static TransferVerdict judge_messages(Transfer *transfer, const Caller *caller)
{
	const SyscallTraits *traits = transfer->traits;
	transfer->goal = (int64_t)MIN((unsigned)argument(transfer, traits->length), IOV_MAX);
	transfer->descriptor = descriptor_of(caller->task, (int)argument(transfer, FIRST));
	if (argument(transfer, traits->message_flags) & MSG_WAITFORONE ||
	    !waits_for_peer(transfer, caller))
		return TRANSFER_WHOLE;
	/* The kernel leaves the time that is left there. */
	struct timespec left;
	uint64_t timeout = argument(transfer, traits->timeout);
	if (timeout && caller_read(caller, timeout, &left, sizeof left) && !left.tv_sec &&
	    !left.tv_nsec)
		return TRANSFER_WHOLE;
	struct mmsghdr last;
	uint64_t address;
	return transfer->result < transfer->goal ||
			       transfer_has_partial_message(transfer, caller, &last, &address)
		       ? TRANSFER_CUT
		       : TRANSFER_WHOLE;
}

static bool source_has_more(const Transfer *transfer, const Caller *caller)
{
	const SyscallTraits *traits = transfer->traits;
	Descriptor source = descriptor_of(caller->task, (int)argument(transfer, traits->source));
	if (source.kind == DESCRIPTOR_PIPE)
		return transfer->descriptor.kind != DESCRIPTOR_PIPE;
	if (source.kind != DESCRIPTOR_FILE)
		return source.kind == DESCRIPTOR_GENERATOR;
	/* From a file, a pipe is filled in one go. */
	if (transfer->descriptor.kind == DESCRIPTOR_PIPE)
		return false;
	uint64_t position = descriptor_position(caller->task, &source);
	uint64_t offset_address = argument(transfer, traits->source_offset);
	if (offset_address)
		caller_read(caller, offset_address, &position, sizeof position);
	return position < source.size;
}

static TransferVerdict judge_copy(Transfer *transfer, const Caller *caller)
{
	const SyscallTraits *traits = transfer->traits;
	transfer->goal = (int64_t)MIN(argument(transfer, traits->length), MOST_IN_ONE_CALL);
	transfer->capacity = transfer->goal;
	if (transfer->result >= transfer->goal)
		return TRANSFER_WHOLE;
	transfer->descriptor =
		descriptor_of(caller->task, (int)argument(transfer, traits->descriptor));
	DescriptorKind kind = transfer->descriptor.kind;
	/* Only splice can be told not to wait for a pipe that it has filled. */
	bool goes_on = kind == DESCRIPTOR_PIPE ? transfer->call.number == SYS_splice
		       : kind == DESCRIPTOR_SOCKET || kind == DESCRIPTOR_TERMINAL
			       ? waits_for_peer(transfer, caller) && !transfer->socket.has_error
			       : true;
	return goes_on && source_has_more(transfer, caller) ? TRANSFER_CUT : TRANSFER_WHOLE;
}

static TransferVerdict judge_events(Transfer *transfer)
{
	transfer->goal = (int64_t)argument(transfer, transfer->traits->length);
	if (transfer->result >= transfer->goal)
		return TRANSFER_WHOLE;
	return argument(transfer, transfer->traits->timeout) ? TRANSFER_IN_DOUBT : TRANSFER_CUT;
}

static bool ring_wait_has_timeout(const Transfer *transfer, const Caller *caller)
{
	struct io_uring_getevents_arg extra;
	return argument(transfer, FOURTH) & IORING_ENTER_EXT_ARG &&
	       (!caller_read(caller, argument(transfer, FIFTH), &extra, sizeof extra) || extra.ts);
}

/* The result does not tell whether the wait was over, but the ring does (Linux 5.16). */
static TransferVerdict judge_submissions(Transfer *transfer, const Caller *caller)
{
	uint32_t awaited = (uint32_t)argument(transfer, THIRD);
	transfer->goal = (uint32_t)argument(transfer, transfer->traits->length);
	if (!(argument(transfer, FOURTH) & IORING_ENTER_GETEVENTS) || !awaited ||
	    transfer->result != transfer->goal)
		return TRANSFER_WHOLE;
	Descriptor ring = { (int)argument(transfer, FIRST) };
	g_autofree char *info = descriptor_info(caller->task, &ring);
	uint64_t head, tail;
	if (!info || !parse_field(info, "CqHead", 10, &head) ||
	    !parse_field(info, "CqTail", 10, &tail))
		return TRANSFER_IN_DOUBT;
	/* A timeout that was submitted ends the wait as well. */
	if ((uint32_t)(tail - head) >= awaited || strstr(info, "res:-" G_STRINGIFY(ETIME) ","))
		return TRANSFER_WHOLE;
	return ring_wait_has_timeout(transfer, caller) ? TRANSFER_IN_DOUBT : TRANSFER_CUT;
}

TransferVerdict transfer_judge(Transfer *transfer, const Caller *caller, const Syscall *call,
			       int64_t result)
{
	*transfer = (Transfer){ *call, syscall_traits(call->number), .result = result };
	switch (transfer->traits->shape) {
	case SHAPE_NONE:
		return TRANSFER_WHOLE;
	case SHAPE_MESSAGES:
		return judge_messages(transfer, caller);
	case SHAPE_COPY:
		return judge_copy(transfer, caller);
	case SHAPE_EVENTS:
		return judge_events(transfer);
	case SHAPE_SUBMISSIONS:
		return judge_submissions(transfer, caller);
	default:
		return judge_bytes(transfer, caller);
	}
}
