/* busy_calls KIND SECONDS [PEER_DELAY_US]: makes one kind of call again and again, in turn with
 * some computing, and counts what never happens to a program that is left alone. The other end of a
 * stream is a child. It dawdles while the caller is stopped. SIGTERM ends it early. It prints JSON.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "assembly.h"
#include "target.h"

enum { LARGE = 1 << 20, PART = 1 << 16, PERIOD = 65521, MESSAGES = 32, MINIMUM = 200, BATCH = 256 };

#define PHASE_SECONDS (0.03 * STRETCH)

/* The byte at each place of a stream is known, so one that is lost or repeated shows. */
static char pattern[LARGE + PERIOD], received[LARGE];
static long position, peer_delay_us;
static int ours, theirs, file, relay[2];
static pid_t peer;
static volatile sig_atomic_t must_end;
static struct {
	long calls, odd, last_result, changed_registers, wrong_bytes, peer_position;
} * tally;

static char *next_bytes(void)
{
	return pattern + position % PERIOD;
}

static void check_bytes(const char *bytes, long count)
{
	tally->wrong_bytes += count > 0 && memcmp(bytes, next_bytes(), count) != 0;
	position += count > 0 ? count : 0;
}

/* Compilers count on a call to leave its arguments alone. */
static NOINLINE long call(long number, const long *given)
{
	long after[6];
	SAVE_RETURN_ADDRESS();
	memcpy(after, given, sizeof after);
	long result = raw_call(number, after);
	tally->changed_registers += memcmp(after, given, sizeof after) != 0;
	return result;
}
#define CALL(name, ...) call(SYS_##name, (long[6]){ __VA_ARGS__ })

static long expect(long result, long wanted)
{
	tally->calls++;
	if (result != wanted && !must_end) {
		tally->odd++;
		tally->last_result = result;
	}
	return result > 0 ? result : 0;
}

/* What the peer does */

/* Makes a mend last, without making the caller seldom run. */
static void take_a_break(void)
{
	if (peer_delay_us && is_in_tracing_stop(getppid()))
		usleep(peer_delay_us);
}

static void drain(void)
{
	for (long count; (count = read(theirs, received, PART)) > 0; take_a_break())
		check_bytes(received, count);
	tally->peer_position = position;
}

static void feed(long size)
{
	for (long count; (count = write(theirs, next_bytes(), size)) > 0; take_a_break())
		position += count;
}
static void feed_parts(void)
{
	feed(PART / 4);
}
static void feed_drops(void)
{
	feed(MINIMUM / 4);
}

/* What the calls go through */

static void a_pipe(void)
{
	int ends[2];
	if (pipe(ends) == 0)
		ours = ends[1], theirs = ends[0];
}
static void a_pair(int type)
{
	int ends[2];
	if (socketpair(AF_UNIX, type, 0, ends) == 0)
		ours = ends[0], theirs = ends[1];
}
static void a_stream(void)
{
	a_pair(SOCK_STREAM);
}
static void packets(void)
{
	a_pair(SOCK_SEQPACKET);
}
static void a_timed_stream(void)
{
	a_stream();
	setsockopt(ours, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ 60 }, sizeof(struct timeval));
}
static void a_low_water_stream(void)
{
	a_stream();
	setsockopt(ours, SOL_SOCKET, SO_RCVLOWAT, &(int){ LARGE / 2 }, sizeof(int));
}

static void a_connection(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	ours = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(ours, SOL_SOCKET, SO_SNDBUF, &(int){ 2 * PART }, sizeof(int));
	if (bind(listener, (void *)&address, sizeof address) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &(socklen_t){ sizeof address }) ||
	    connect(ours, (void *)&address, sizeof address))
		abort();
	theirs = accept(listener, NULL, NULL);
}

static void a_terminal(void)
{
	struct termios modes = { 0 };
	cfmakeraw(&modes);
	modes.c_cc[VMIN] = MINIMUM / 4 + 1;
	openpty(&theirs, &ours, NULL, &modes, NULL);
}
static void a_terminal_master(void)
{
	struct termios modes = { 0 };
	cfmakeraw(&modes);
	openpty(&ours, &theirs, NULL, &modes, NULL);
}
static void a_file(void)
{
	ours = memfd_create("copy", 0);
}
static void zeros(void)
{
	ours = open("/dev/zero", O_RDONLY);
}
static void randomness(void)
{
	ours = open("/dev/urandom", O_RDWR);
}
static void a_timer(void)
{
	theirs = timerfd_create(CLOCK_MONOTONIC, 0);
	epoll_ctl(ours = epoll_create1(0), EPOLL_CTL_ADD, theirs, &(struct epoll_event){ EPOLLIN });
}

/* The calls */

static struct iovec *spans_of(char *bytes, long size)
{
	static struct iovec spans[MESSAGES][3];
	static unsigned turn;
	struct iovec *three = spans[turn++ % MESSAGES];
	three[0] = (struct iovec){ bytes, size / 3 };
	three[1] = (struct iovec){ bytes + size / 3, 7 };
	three[2] = (struct iovec){ bytes + size / 3 + 7, size - size / 3 - 7 };
	return three;
}
#define MESSAGE(bytes, size) ((struct msghdr){ .msg_iov = spans_of(bytes, size), .msg_iovlen = 3 })

static void plain_write(void)
{
	position += expect(CALL(write, ours, (long)next_bytes(), LARGE), LARGE);
}
static void small_write(void)
{
	position += expect(CALL(write, ours, (long)next_bytes(), 4096), 4096);
}
static void vector_write(void)
{
	position += expect(CALL(writev, ours, (long)spans_of(next_bytes(), LARGE), 3), LARGE);
}
static void flagged_write(void)
{
	position += expect(CALL(pwritev2, ours, (long)spans_of(next_bytes(), LARGE), 3, -1), LARGE);
}
static void plain_send(void)
{
	position += expect(CALL(sendto, ours, (long)next_bytes(), LARGE, MSG_NOSIGNAL), LARGE);
}
static void message_send(void)
{
	position += expect(CALL(sendmsg, ours, (long)&MESSAGE(next_bytes(), LARGE)), LARGE);
}

static long move_messages(long number, char *bytes, int count, long size)
{
	struct mmsghdr messages[MESSAGES];
	for (int i = 0; i < count; i++)
		messages[i] = (struct mmsghdr){ MESSAGE(bytes + i * size, size) };
	long moved = call(number, (long[6]){ ours, (long)messages, count }), total = 0;
	for (int i = 0; i < moved; i++)
		total += messages[i].msg_len;
	return expect(moved < 0 ? moved : total, count * size);
}
static void send_many(void)
{
	position += move_messages(SYS_sendmmsg, next_bytes(), MESSAGES, LARGE / MESSAGES);
}
static void send_few(void)
{
	position += move_messages(SYS_sendmmsg, next_bytes(), 2, LARGE / 2);
}
/* The stack's mapping ends just below the red zone, as when it has never been deeper. */
static NOINLINE long call_at_end_of_stack(long number, const long *given)
{
	enum { PAGE = 4096, ROOM_LEFT = 192 };
	unsigned long top = (unsigned long)__builtin_alloca(1);
	volatile char *end = __builtin_alloca(PAGE + (top - ROOM_LEFT) % PAGE);
	*end = 0;
	CALL(munmap, ((long)end & -PAGE) - LARGE, LARGE);
	return call(number, given) + *end;
}
static void send_at_end_of_stack(void)
{
	struct mmsghdr message = { MESSAGE(next_bytes(), LARGE) };
	long moved = call_at_end_of_stack(SYS_sendmmsg, (long[6]){ ours, (long)&message, 1 });
	position += expect(moved < 0 ? moved : message.msg_len, LARGE);
}
static void receive_many(void)
{
	check_bytes(received, move_messages(SYS_recvmmsg, received, MESSAGES, PART / 4));
}

static void send_file(void)
{
	position += expect(CALL(sendfile, ours, file, (long)&(long){ position % PERIOD }, LARGE),
			   LARGE);
}

static void send_file_from_position(void)
{
	long first = lseek(file, position % PERIOD, SEEK_SET);
	long count = expect(CALL(sendfile, ours, file, 0, LARGE), LARGE);
	tally->wrong_bytes += lseek(file, 0, SEEK_CUR) != first + count;
	position += count;
}

static void check_copy(long count)
{
	tally->wrong_bytes += lseek(ours, 0, SEEK_CUR) != count;
	check_bytes(received, pread(ours, received, count, 0));
	lseek(ours, 0, SEEK_SET);
}
static void send_to_file(void)
{
	lseek(file, position % PERIOD, SEEK_SET);
	check_copy(expect(CALL(sendfile, ours, file, 0, LARGE), LARGE));
}
static void copy_range(void)
{
	long offset = position % PERIOD;
	check_copy(expect(CALL(copy_file_range, file, (long)&offset, ours, 0, LARGE), LARGE));
}

static void splice_out(void)
{
	long left = write(relay[1], next_bytes(), LARGE);
	position += left;
	left -= expect(CALL(splice, relay[0], 0, ours, 0, 2L * LARGE), left);
	while (left > 0)
		left -= TEMP_FAILURE_RETRY(splice(relay[0], NULL, ours, NULL, left, 0));
}
/* When the kernel cannot get its pages in bulk it makes do with one, also with no profiler near. */
static void splice_in(void)
{
	long count = CALL(splice, ours, 0, relay[1], 0, LARGE);
	if (read(relay[0], received, expect(count, count == getpagesize() ? count : LARGE)) < 0)
		abort();
}

static void receive_all(void)
{
	check_bytes(received,
		    expect(CALL(recvfrom, ours, (long)received, LARGE, MSG_WAITALL), LARGE));
}
static void receive_message(void)
{
	struct msghdr message = MESSAGE(received, LARGE);
	check_bytes(received, expect(CALL(recvmsg, ours, (long)&message, MSG_WAITALL), LARGE));
}
static void read_at_least(long least)
{
	long count = CALL(read, ours, (long)received, LARGE);
	check_bytes(received, count);
	expect(count < least ? count : least, least);
}
static void read_to_low_water(void)
{
	read_at_least(LARGE / 2);
}
static void read_to_minimum(void)
{
	read_at_least(MINIMUM / 4 + 1);
}

/* No device leaves these marks in place. */
static void fill(long number, const long *arguments)
{
	static const char mark[] = "not overwritten";
	char *places[] = { received, received + LARGE / 2, received + LARGE - sizeof mark };
	for (int i = 0; i < 3; i++)
		memcpy(places[i], mark, sizeof mark);
	long count = expect(call(number, arguments), LARGE);
	for (int i = 0; i < 3; i++)
		tally->wrong_bytes += places[i] < received + count && !strcmp(places[i], mark);
}
static void plain_read(void)
{
	fill(SYS_read, (long[6]){ ours, (long)received, LARGE });
}
static void placed_read(void)
{
	fill(SYS_pread64, (long[6]){ ours, (long)received, LARGE });
}
static void vector_read(void)
{
	fill(SYS_readv, (long[6]){ ours, (long)spans_of(received, LARGE), 3 });
}
static void get_random(void)
{
	fill(SYS_getrandom, (long[6]){ (long)received, LARGE });
}

static void drain_terminal(void)
{
	for (int i = 0; i < 500; i++)
		expect(CALL(ioctl, ours, TCSBRK, 1), 0);
}
static void allocate(void)
{
	expect(CALL(fallocate, ours, 0, 0, 16L * LARGE), 0);
	if (ftruncate(ours, 0))
		abort();
}

static void start_timer(long delay_ns)
{
	timerfd_settime(theirs, 0, &(struct itimerspec){ .it_value.tv_nsec = delay_ns }, NULL);
}
static void wait_in_epoll(void)
{
	start_timer(20000);
	expect(CALL(epoll_pwait, ours, (long)&(struct epoll_event){ 0 }, 1, -1), 1);
}

/* One event comes at once, and the other later. */
static void wait_for_events(void)
{
	static aio_context_t context;
	if (!context && syscall(SYS_io_setup, 2, &context))
		abort();
	struct iocb soon = {
		.aio_data = 1, .aio_fildes = file, .aio_buf = (long)received, .aio_nbytes = 1
	};
	struct iocb late = { .aio_data = 2,
			     .aio_lio_opcode = IOCB_CMD_POLL,
			     .aio_fildes = theirs,
			     .aio_buf = POLLIN };
	struct io_event events[2] = { 0 };
	start_timer(300000);
	syscall(SYS_io_submit, context, 2, (struct iocb *[]){ &soon, &late });
	long count = expect(CALL(io_getevents, (long)context, 2, 2, (long)events), 2);
	while (count < 2)
		count += syscall(SYS_io_getevents, context, 1, 1, events + count, NULL) > 0;
	tally->wrong_bytes += events[0].data + events[1].data != 3;
}

/* Submits no-ops and a short timeout, and waits for them all in the same call. */
static void wait_on_ring(void)
{
	static struct io_uring_params layout;
	static char *ring;
	static const struct timespec delay = { 0, 100000 };
	if (!ring) {
		ours = (int)syscall(SYS_io_uring_setup, BATCH, &layout);
		ring = mmap(NULL, layout.sq_off.array + BATCH * sizeof(int), PROT_READ | PROT_WRITE,
			    MAP_SHARED, ours, IORING_OFF_SQ_RING);
		struct io_uring_sqe *entries = mmap(NULL, BATCH * sizeof *entries, PROT_WRITE,
						    MAP_SHARED, ours, IORING_OFF_SQES);
		if (ring == MAP_FAILED || entries == MAP_FAILED)
			exit(3);
		for (unsigned i = 0; i < BATCH; i++)
			((unsigned *)(ring + layout.sq_off.array))[i] = i;
		entries[BATCH - 1] =
			(struct io_uring_sqe){ IORING_OP_TIMEOUT, .addr = (long)&delay, .len = 1 };
	}
	volatile unsigned *head = (void *)(ring + layout.cq_off.head);
	volatile unsigned *tail = (void *)(ring + layout.cq_off.tail);
	__atomic_add_fetch((unsigned *)(ring + layout.sq_off.tail), BATCH, __ATOMIC_RELEASE);
	long submitted = CALL(io_uring_enter, ours, BATCH, BATCH, IORING_ENTER_GETEVENTS);
	expect(submitted == BATCH ? (long)(*tail - *head) : submitted, BATCH);
	while (*tail - *head < BATCH)
		syscall(SYS_io_uring_enter, ours, 0, BATCH, IORING_ENTER_GETEVENTS, 0, 0);
	*head = *tail;
}

typedef struct {
	const char *name;
	void (*prepare)(void), (*peer)(void), (*work)(void);
} Kind;

static const Kind kinds[] = {
	{ "write_pipe", a_pipe, drain, plain_write },
	{ "write_unix", a_stream, drain, plain_write },
	{ "write_timed", a_timed_stream, drain, plain_write },
	{ "write_terminal", a_terminal, drain, small_write },
	{ "write_master", a_terminal_master, drain, small_write },
	{ "writev_pipe", a_pipe, drain, vector_write },
	{ "writev_unix", a_stream, drain, vector_write },
	{ "pwritev2", a_pipe, drain, flagged_write },
	{ "send_tcp", a_connection, drain, plain_send },
	{ "sendmsg", a_stream, drain, message_send },
	{ "sendmmsg_packets", packets, drain, send_many },
	{ "sendmmsg_stream", a_stream, drain, send_few },
	{ "at_end_of_stack", a_stream, drain, send_at_end_of_stack },
	{ "sendfile_unix", a_stream, drain, send_file },
	{ "sendfile_tcp", a_connection, drain, send_file_from_position },
	{ "sendfile_file", a_file, NULL, send_to_file },
	{ "copy_file_range", a_file, NULL, copy_range },
	{ "splice_out", a_stream, drain, splice_out },
	{ "splice_in", randomness, NULL, splice_in },
	{ "recv_all", a_stream, feed_parts, receive_all },
	{ "recv_tcp", a_connection, feed_parts, receive_all },
	{ "recvmsg_all", a_stream, feed_parts, receive_message },
	{ "recvmmsg", packets, feed_parts, receive_many },
	{ "low_water", a_low_water_stream, feed_parts, read_to_low_water },
	{ "terminal_minimum", a_terminal, feed_drops, read_to_minimum },
	{ "read_zero", zeros, NULL, plain_read },
	{ "pread_random", randomness, NULL, placed_read },
	{ "readv_random", randomness, NULL, vector_read },
	{ "write_random", randomness, NULL, plain_write },
	{ "getrandom", zeros, NULL, get_random },
	{ "tcdrain", a_terminal, NULL, drain_terminal },
	{ "fallocate", a_file, NULL, allocate },
	{ "epoll_wait", a_timer, NULL, wait_in_epoll },
	{ "io_getevents", a_timer, NULL, wait_for_events },
	{ "io_uring", zeros, NULL, wait_on_ring },
};

static NOINLINE void calling(const Kind *kind)
{
	for (double end = seconds_now() + PHASE_SECONDS; seconds_now() < end && !must_end;)
		kind->work();
}

static NOINLINE void computing(double seconds)
{
	spin_for(seconds);
}

static void on_signal(int number)
{
	must_end = 1;
}

static void set_up(const Kind *kind)
{
	tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	for (size_t i = 0; i < sizeof pattern; i++)
		pattern[i] = i < PERIOD ? (char)(i * i / 7 + i / 251) : pattern[i - PERIOD];
	file = memfd_create("pattern", 0);
	if (write(file, pattern, sizeof pattern) < 0 || pipe(relay) ||
	    fcntl(relay[1], F_SETPIPE_SZ, LARGE) < 0)
		abort();
	kind->prepare();
	if (kind->peer && (peer = fork()) == 0) {
		alarm(LIFETIME_SECONDS);
		close(ours);
		kind->peer();
		_exit(0);
	}
	if (kind->peer)
		close(theirs);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = on_signal }, NULL);
}

int main(int argc, char **argv)
{
	const Kind *kind = kinds;
	while (strcmp(kind->name, argv[1]) != 0)
		if (++kind == kinds + sizeof kinds / sizeof *kinds)
			return 2;
	peer_delay_us = argc > 3 ? atol(argv[3]) : 0;
	double began = seconds_now(), in_calls = 0, last = began;
	set_up(kind);
	ready();
	for (double end = (last = seconds_now()) + atof(argv[2]); last < end && !must_end;) {
		calling(kind);
		in_calls += seconds_now() - last;
		computing(peer_delay_us ? 0 : PHASE_SECONDS / 2);
		last = seconds_now();
	}
	/* Closing a terminal's master throws away what has not been read. */
	long unread = kind->peer == drain && kind->prepare != a_terminal_master ? position : 0;
	close(ours);
	if (peer > 0 && kind->peer != drain)
		kill(peer, SIGKILL);
	TEMP_FAILURE_RETRY(wait(NULL));
	printf("{\"calls\": %ld, \"odd\": %ld, \"last_result\": %ld, \"changed_registers\": %ld, "
	       "\"wrong_bytes\": %ld, \"unread_bytes\": %ld, \"calling\": %.3f}\n",
	       tally->calls, tally->odd, tally->last_result, tally->changed_registers,
	       tally->wrong_bytes, unread ? unread - tally->peer_position : 0,
	       in_calls / (last - began));
	return 0;
}
