/* Moves the rest of a stream's bytes for a thread that stays stopped. Its result is kept true piece
 * by piece, so this can be given up at any moment, also by our being killed. */
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "mend/mend_state.h"

/* A Unix socket takes a piece of its size whole or not at all. */
enum {
	LARGEST_PIECE = 64 << 10,
	SOCKET_PIECE = 32 << 10,
	TERMINAL_PIECE = 1024,
	PIECES_AT_ONCE = 16
};

static bool is_our_user(Mend *mend)
{
	uint64_t user;
	return task_read_status(&mend->task, "Uid", 10, &user) && user == geteuid();
}

/* A peer can ask who wrote to a Unix socket, and to open anew is to use our own rights. */
static int open_stream(Mend *mend)
{
	const Transfer *transfer = &mend->transfer;
	const Descriptor *descriptor = &transfer->descriptor;
	if (descriptor->kind == DESCRIPTOR_SOCKET)
		return !transfer->socket.is_unix || !transfer->traits->writes || is_our_user(mend)
			       ? descriptor_borrow(&mend->task, descriptor)
			       : -1;
	/* With O_DIRECT a pipe keeps writes apart. */
	if (!transfer->traits->writes || descriptor_flags(&mend->task, descriptor) & O_DIRECT)
		return -1;
	int fd = is_our_user(mend) ? descriptor_reopen(&mend->task, descriptor) : -1;
	mend->outside.is_borrowed = fd < 0 && descriptor->kind == DESCRIPTOR_PIPE;
	return mend->outside.is_borrowed ? descriptor_borrow(&mend->task, descriptor) : fd;
}

static bool find_the_rest(Mend *mend)
{
	const Transfer *transfer = &mend->transfer;
	const SyscallTraits *traits = transfer->traits;
	OutsideMend *outside = &mend->outside;
	uint64_t unused;
	switch (traits->shape) {
	case SHAPE_COPY:
		return file_offset_open(&outside->source, &mend->task, &mend->pause,
					&transfer->call, traits->source, traits->source_offset) &&
		       outside->source.fd >= 0;
	case SHAPE_BUFFER:
	case SHAPE_VECTOR:
	case SHAPE_MESSAGE:
		outside->spans = transfer_spans(transfer, &mend->caller, &unused);
		skip_spans(outside->spans, transfer->result);
		return !(syscall_argument(&transfer->call, traits->message_flags) &
			 ~(MSG_NOSIGNAL | MSG_WAITALL | MSG_MORE | MSG_CMSG_CLOEXEC));
	default:
		return false;
	}
}

bool mend_begin_outside(Mend *mend)
{
	OutsideMend *outside = &mend->outside;
	void *piece = mmap(NULL, LARGEST_PIECE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	outside->piece = piece == MAP_FAILED ? NULL : piece;
	mend->signals_read_ns = mend->progress_ns = now_ns();
	if (outside->piece && find_the_rest(mend))
		outside->fd = open_stream(mend);
	if (outside->fd < 0)
		mend_end_outside(mend);
	return outside->fd >= 0;
}

void mend_end_outside(Mend *mend)
{
	OutsideMend *outside = &mend->outside;
	close_descriptor(&outside->fd);
	file_offset_close(&outside->source);
	g_clear_pointer(&outside->spans, g_array_unref);
	if (outside->piece)
		munmap(g_steal_pointer(&outside->piece), LARGEST_PIECE);
	mend->awaits_peer = false;
}

static size_t size_of_next_piece(const Mend *mend)
{
	int fd = mend->outside.fd, queued = 0;
	int64_t size = TERMINAL_PIECE;
	if (mend->transfer.descriptor.kind == DESCRIPTOR_SOCKET)
		size = SOCKET_PIECE;
	else if (mend->transfer.descriptor.kind == DESCRIPTOR_PIPE && !ioctl(fd, FIONREAD, &queued))
		size = CLAMP(fcntl(fd, F_GETPIPE_SZ) - queued, PIPE_BUF, LARGEST_PIECE) & -PIPE_BUF;
	return (size_t)MIN(size, mend->transfer.capacity - mend->transfer.result);
}

static ssize_t exchange(Mend *mend, size_t size, bool to_thread)
{
	const OutsideMend *outside = &mend->outside;
	struct iovec ours = { outside->piece, size };
	return (to_thread ? process_vm_writev : process_vm_readv)(
		mend->pause.tid, &ours, 1, (struct iovec *)outside->spans->data,
		outside->spans->len, 0);
}

static ssize_t write_piece(Mend *mend, size_t size)
{
	OutsideMend *outside = &mend->outside;
	if (mend->transfer.descriptor.kind == DESCRIPTOR_SOCKET)
		return send(outside->fd, outside->piece, size, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (!outside->is_borrowed)
		return write(outside->fd, outside->piece, size);
	/* The one way not to block on it. The pipe keeps the pages, so we take fresh ones. */
	ssize_t sent = vmsplice(outside->fd, &(struct iovec){ outside->piece, size }, 1,
				SPLICE_F_NONBLOCK);
	if (sent > 0)
		madvise(outside->piece, LARGEST_PIECE, MADV_DONTNEED);
	return sent;
}

static bool count_piece(Mend *mend, int64_t size)
{
	const OutsideMend *outside = &mend->outside;
	if (!outside->spans)
		file_offset_set(&outside->source, outside->source.value + size);
	return mend_set_result(mend, mend->transfer.result + size);
}

/* Returns `moved`, and keeps its errno. */
static ssize_t recount_piece(Mend *mend, ssize_t counted, ssize_t moved)
{
	int reason = errno;
	if (moved != counted)
		count_piece(mend, MAX(moved, 0));
	errno = reason;
	return moved;
}

/* Each returns the bytes that it moved, or else 0 at the end, or -1 with errno. The count is raised
 * first: a kill takes effect between system calls, and the one that moves bytes is by far the
 * longer.
 */

static ssize_t send_piece(Mend *mend)
{
	const OutsideMend *outside = &mend->outside;
	ssize_t size = (ssize_t)size_of_next_piece(mend);
	size = outside->spans
		       ? exchange(mend, size, false)
		       : pread(outside->source.fd, outside->piece, size, outside->source.value);
	if (size <= 0 || !count_piece(mend, size))
		return 0;
	return recount_piece(mend, size, write_piece(mend, size));
}

static ssize_t receive_piece(Mend *mend)
{
	OutsideMend *outside = &mend->outside;
	g_assert(outside->spans); /* every copy writes */
	struct iovec span = { outside->piece, size_of_next_piece(mend) };
	struct msghdr message = { .msg_iov = &span, .msg_iovlen = 1 };
	ssize_t size = recvmsg(outside->fd, &message, MSG_PEEK | MSG_DONTWAIT);
	if (size <= 0)
		return size;
	/* Control data, such as descriptors, is for the program's next call. */
	errno = ENOMSG;
	if (message.msg_flags & MSG_CTRUNC && mend->transfer.traits->shape == SHAPE_MESSAGE)
		return -1;
	size = exchange(mend, size, true);
	if (size <= 0 || !count_piece(mend, size))
		return 0;
	return recount_piece(mend, size, recv(outside->fd, outside->piece, size, MSG_DONTWAIT));
}

MendOutcome mend_step_outside(Mend *mend)
{
	Transfer *transfer = &mend->transfer;
	bool writes = transfer->traits->writes;
	for (int i = 0; i < PIECES_AT_ONCE; i++) {
		/* An error ends the call as it would have, and is left for the program to find. */
		struct pollfd state = { mend->outside.fd, POLLOUT };
		poll(&state, 1, 0);
		if (state.revents & POLLERR || (writes && state.revents & POLLHUP))
			return mend->verdict;
		/* A socket that is not ready may yet have room for the rest. */
		if (writes && !(state.revents & POLLOUT) &&
		    (mend->awaits_peer || transfer->descriptor.kind != DESCRIPTOR_SOCKET)) {
			mend->awaits_peer = true;
			break;
		}
		ssize_t moved = writes ? send_piece(mend) : receive_piece(mend);
		mend->awaits_peer = moved < 0 && errno == EAGAIN;
		if (mend->awaits_peer)
			break;
		if (moved <= 0)
			return moved && errno != EPIPE ? MEND_FAILED : mend->verdict;
		mend->verdict = MEND_DONE;
		mend->progress_ns = now_ns();
		transfer->result += moved;
		mend->outside.source.value += moved;
		if (mend->outside.spans)
			skip_spans(mend->outside.spans, moved);
		if (transfer->result >= transfer->goal)
			return MEND_DONE;
	}
	if (mend_wait_is_over(mend, mend->progress_ns))
		return mend->verdict;
	return mend->must_end ? MEND_FAILED : MEND_OPEN;
}
