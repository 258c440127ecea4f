/* Blocks in every kind of call that a stop can disturb, and in those that it cannot, a thread each.
 *
 * The calls that wait for something are already blocked at "ready". A line on standard input starts
 * those with a timeout; when they have expired, the others get what they wait for. Then it prints
 * a line for each: its name, and "ok" or what went wrong. */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "target.h"

enum { TIMEOUT_MS = 600, LARGE = 2 << 20, MESSAGE = 16384 };
/* A timeout that every shot started afresh would never expire, so the margin can be wide. */
#define MOST_LATENESS_SECONDS 1.0

typedef struct Case Case;
struct Case {
	const char *name;
	void (*prepare)(Case *);
	long (*call)(Case *);
	void (*release)(Case *); /* NULL for a call that times out */
	long expected; /* or minus the errno */
	int ours, theirs, extra;
	pthread_t thread;
	atomic_int tid, has_returned;
	long result, switches;
	double seconds;
};

static const struct timespec timeout = { 0, TIMEOUT_MS * 1000000L };
static char data[LARGE];
static sem_t go;
static int semaphores;

static void a_pipe_to_read(Case *c)
{
	int f[2];
	if (!pipe(f))
		c->ours = f[0], c->theirs = f[1];
}
static void a_pipe_to_write(Case *c)
{
	int f[2];
	if (!pipe(f))
		c->ours = f[1], c->theirs = f[0];
}
static void a_pair(Case *c, int type)
{
	int f[2];
	if (!socketpair(AF_UNIX, type, 0, f))
		c->ours = f[0], c->theirs = f[1];
}
static void a_stream(Case *c)
{
	a_pair(c, SOCK_STREAM);
}
static void datagrams(Case *c)
{
	a_pair(c, SOCK_DGRAM);
}
static void an_epoll(Case *c)
{
	c->ours = epoll_create1(0);
}
static void an_eventfd(Case *c)
{
	c->ours = c->theirs = eventfd(0, 0);
}

static void set_timeouts(int fd)
{
	struct timeval limit = { 0, TIMEOUT_MS * 1000L };
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

static void a_timed_stream(Case *c)
{
	a_stream(c);
	set_timeouts(c->ours);
}

static void a_full_timed_stream(Case *c)
{
	a_timed_stream(c);
	while (send(c->ours, data, MESSAGE, MSG_DONTWAIT) > 0)
		;
}

static void a_stream_with_low_water(Case *c)
{
	a_stream(c);
	setsockopt(c->ours, SOL_SOCKET, SO_RCVLOWAT, &(int){ 2 * MESSAGE }, sizeof(int));
	send(c->theirs, data, MESSAGE, 0);
}

static void half_a_message(Case *c)
{
	a_stream(c);
	send(c->theirs, data, MESSAGE, 0);
}
static void one_datagram(Case *c)
{
	datagrams(c);
	send(c->theirs, data, MESSAGE, 0);
}

static void a_listener(Case *c)
{
	c->ours = socket(AF_UNIX, SOCK_STREAM, 0);
	if (bind(c->ours, (void *)&(struct sockaddr_un){ AF_UNIX }, sizeof(sa_family_t)) ||
	    listen(c->ours, 0))
		abort();
}

static long connect_to(int listener, int fd)
{
	struct sockaddr_un address;
	socklen_t size = sizeof address;
	getsockname(listener, (void *)&address, &size);
	return connect(fd, (void *)&address, size);
}

static void a_timed_listener(Case *c)
{
	a_listener(c);
	set_timeouts(c->ours);
}
static void knock(Case *c)
{
	connect_to(c->ours, socket(AF_UNIX, SOCK_STREAM, 0));
}

static void a_busy_listener(Case *c)
{
	a_listener(c);
	knock(c);
	set_timeouts(c->extra = socket(AF_UNIX, SOCK_STREAM, 0));
}

static void a_terminal(Case *c)
{
	struct termios modes = { 0 };
	cfmakeraw(&modes);
	modes.c_cc[VMIN] = 0;
	modes.c_cc[VTIME] = TIMEOUT_MS / 100;
	openpty(&c->theirs, &c->ours, NULL, &modes, NULL);
}

static void a_file_and_a_stream(Case *c)
{
	a_stream(c);
	if (ftruncate(c->extra = memfd_create("file", 0), LARGE))
		abort();
}

static void a_locked_file(Case *c)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/self/fd/%d", c->theirs = memfd_create("lock", 0));
	c->ours = open(path, O_RDONLY);
	flock(c->theirs, LOCK_EX);
}

static void a_ring(Case *c)
{
	c->ours = (int)syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){ 0 });
}

static void drain(Case *c)
{
	static char sink[LARGE];
	struct pollfd readable = { c->theirs, POLLIN };
	for (long left = LARGE, got = 0;
	     left > 0 && got >= 0 && (!c->has_returned || poll(&readable, 1, 0) > 0); left -= got)
		got = poll(&readable, 1, 10) > 0 ? read(c->theirs, sink, LARGE) : 0;
}

static void feed(Case *c)
{
	if (write(c->theirs, data, MESSAGE) < 0)
		abort();
}
static void feed_a_word(Case *c)
{
	if (write(c->theirs, &(uint64_t){ 1 }, 8) < 0)
		abort();
}
static void unlock(Case *c)
{
	flock(c->theirs, LOCK_UN);
}
static void raise_semaphore(Case *c)
{
	semop(semaphores, &(struct sembuf){ 0, 1 }, 1);
}
static void send_awaited_signal(Case *c)
{
	pthread_kill(c->thread, SIGUSR1);
}
static void send_handled_signal(Case *c)
{
	pthread_kill(c->thread, SIGUSR2);
}
static void on_signal(int number)
{
}

static sigset_t awaited(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	return set;
}

static aio_context_t aio_context(void)
{
	aio_context_t context = 0;
	syscall(SYS_io_setup, 1, &context);
	return context;
}

static struct epoll_event event;
static struct io_event completion;
static struct iovec message_span = { data, MESSAGE }, large_span = { data, LARGE };
#define MESSAGE_HEADER(span)                                                                       \
	{                                                                                          \
		.msg_iov = &(span), .msg_iovlen = 1                                                \
	}

#define CASES(X)                                                                                   \
	X(epoll_wait, an_epoll, NULL, 0, epoll_wait(c->ours, &event, 1, TIMEOUT_MS))               \
	X(epoll_pwait, an_epoll, NULL, 0, epoll_pwait(c->ours, &event, 1, TIMEOUT_MS, &set))       \
	X(epoll_pwait2, an_epoll, NULL, 0,                                                         \
	  syscall(SYS_epoll_pwait2, c->ours, &event, 1, &timeout, NULL, 0))                        \
	X(sigtimedwait, NULL, NULL, -EAGAIN, sigtimedwait(&set, NULL, &timeout))                   \
	X(sigwaitinfo, NULL, send_awaited_signal, SIGUSR1, sigwaitinfo(&set, NULL))                \
	X(semop, NULL, raise_semaphore, 0, semop(semaphores, &(struct sembuf){ 0, -1 }, 1))        \
	X(semtimedop, NULL, NULL, -EAGAIN,                                                         \
	  semtimedop(semaphores, &(struct sembuf){ 1, -1 }, 1, &timeout))                          \
	X(io_getevents, NULL, NULL, 0,                                                             \
	  syscall(SYS_io_getevents, aio_context(), 1, 1, &completion, &timeout))                   \
	X(io_pgetevents, NULL, NULL, 0,                                                            \
	  syscall(SYS_io_pgetevents, aio_context(), 1, 1, &completion, &timeout, NULL))            \
	X(io_uring_enter, a_ring, NULL, -ETIME,                                                    \
	  syscall(SYS_io_uring_enter, c->ours, 0, 1,                                               \
		  IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,                                   \
		  &(struct io_uring_getevents_arg){ .ts = (uintptr_t)&timeout },                   \
		  sizeof(struct io_uring_getevents_arg)))                                          \
	X(timed_read, a_timed_stream, NULL, -EAGAIN, read(c->ours, data, 1))                       \
	X(timed_recv, a_timed_stream, NULL, -EAGAIN, recv(c->ours, data, 1, 0))                    \
	X(timed_recvmsg, a_timed_stream, NULL, -EAGAIN,                                            \
	  recvmsg(c->ours, &(struct msghdr)MESSAGE_HEADER(message_span), 0))                       \
	X(timed_write, a_full_timed_stream, NULL, -EAGAIN, write(c->ours, data, 1))                \
	X(timed_send, a_full_timed_stream, NULL, -EAGAIN, send(c->ours, data, 1, 0))               \
	X(timed_accept, a_timed_listener, NULL, -EAGAIN, accept(c->ours, NULL, NULL))              \
	X(timed_connect, a_busy_listener, NULL, -EAGAIN, connect_to(c->ours, c->extra))            \
	X(terminal_read, a_terminal, NULL, 0, read(c->ours, data, 1))                              \
	X(pipe_write, a_pipe_to_write, drain, LARGE, write(c->ours, data, LARGE))                  \
	X(pipe_writev, a_pipe_to_write, drain, LARGE, writev(c->ours, &large_span, 1))             \
	X(socket_write, a_stream, drain, LARGE, write(c->ours, data, LARGE))                       \
	X(socket_sendmsg, a_stream, drain, LARGE,                                                  \
	  sendmsg(c->ours, &(struct msghdr)MESSAGE_HEADER(large_span), 0))                         \
	X(terminal_write, a_terminal, drain, LARGE, write(c->ours, data, LARGE))                   \
	X(sendfile, a_file_and_a_stream, drain, LARGE, sendfile(c->ours, c->extra, NULL, LARGE))   \
	X(wait_all, half_a_message, feed, 2L * MESSAGE,                                            \
	  recv(c->ours, data, 2L * MESSAGE, MSG_WAITALL))                                          \
	X(low_water, a_stream_with_low_water, feed, 2L * MESSAGE, recv(c->ours, data, LARGE, 0))   \
	X(recvmmsg, one_datagram, feed, 2,                                                         \
	  recvmmsg(c->ours,                                                                        \
		   (struct mmsghdr[]){ { MESSAGE_HEADER(message_span) },                           \
				       { MESSAGE_HEADER(message_span) } },                         \
		   2, 0, NULL))                                                                    \
	X(nanosleep, NULL, NULL, 0, nanosleep(&timeout, NULL))                                     \
	X(poll, a_pipe_to_read, NULL, 0, poll(&(struct pollfd){ c->ours, POLLIN }, 1, TIMEOUT_MS)) \
	X(ppoll, a_pipe_to_read, NULL, 0,                                                          \
	  ppoll(&(struct pollfd){ c->ours, POLLIN }, 1, &timeout, NULL))                           \
	X(select, NULL, NULL, 0,                                                                   \
	  select(0, NULL, NULL, NULL, &(struct timeval){ 0, TIMEOUT_MS * 1000L }))                 \
	X(futex, NULL, NULL, -ETIMEDOUT, syscall(SYS_futex, &c->extra, FUTEX_WAIT, 0, &timeout))   \
	X(pause, NULL, send_handled_signal, -EINTR, pause())                                       \
	X(flock, a_locked_file, unlock, 0, flock(c->ours, LOCK_EX))                                \
	X(eventfd, an_eventfd, feed_a_word, 8, read(c->ours, &(uint64_t){ 0 }, 8))                 \
	X(timerfd, NULL, NULL, 8,                                                                  \
	  (timerfd_settime(c->ours = timerfd_create(CLOCK_MONOTONIC, 0), 0,                        \
			   &(struct itimerspec){ .it_value = timeout }, NULL),                     \
	   read(c->ours, &(uint64_t){ 0 }, 8)))                                                    \
	X(recv, a_stream, feed_a_word, 8, recv(c->ours, data, 8, 0))                               \
	X(accept, a_listener, knock, 1, accept(c->ours, NULL, NULL) >= 0)                          \
	X(pipe_read, a_pipe_to_read, feed_a_word, 8, read(c->ours, data, 8))                       \
	X(sigsuspend, NULL, send_handled_signal, -EINTR, sigsuspend(&set))

#define DEFINE_CALL(name, prepare, release, expected, ...)                                         \
	static long in_##name(Case *c)                                                             \
	{                                                                                          \
		sigset_t set = awaited();                                                          \
		(void)set;                                                                         \
		return __VA_ARGS__;                                                                \
	}
#define LIST_CASE(name, prepare, release, expected, ...)                                           \
	{ #name, prepare, in_##name, release, expected },

CASES(DEFINE_CALL)
static Case cases[] = { CASES(LIST_CASE) };
#define for_each(c, cases)                                                                         \
	for (Case *c = cases; c < (cases) + sizeof(cases) / sizeof *(cases); c++) /* NOLINT */

static long voluntary_switches(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void *run_case(void *argument)
{
	Case *c = argument;
	pthread_setname_np(pthread_self(), c->name);
	c->tid = gettid();
	while (!c->release && sem_wait(&go))
		;
	double began = seconds_now();
	long switches = voluntary_switches();
	c->result = c->call(c);
	c->result = c->result < 0 ? -errno : c->result;
	c->switches = voluntary_switches() - switches;
	c->seconds = seconds_now() - began;
	c->has_returned = 1;
	return NULL;
}

static int is_asleep(const Case *c)
{
	char path[64], state = 0;
	snprintf(path, sizeof path, "/proc/self/task/%d/stat", c->tid);
	FILE *file = fopen(path, "r");
	if (file && fscanf(file, "%*d %*s %c", &state) != 1)
		state = 0;
	return file && !fclose(file) && state == 'S';
}

static void print_verdict(const Case *c)
{
	double lateness = c->seconds - TIMEOUT_MS / 1e3;
	printf("%s ", c->name);
	if (c->result != c->expected)
		printf("returned %ld, not %ld\n", c->result, c->expected);
	else if (!c->release && (lateness < -0.02 || lateness > MOST_LATENESS_SECONDS))
		printf("took %.3f s\n", c->seconds);
	else if (c->release != drain &&
		 c->switches > 10) /* it may be paused on its way in or out */
		printf("was woken %ld times\n", c->switches);
	else
		puts("ok");
}

static void remove_semaphores(int number)
{
	semctl(semaphores, 0, IPC_RMID);
	_exit(number);
}

int main(void)
{
	sigset_t set = awaited();
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = remove_semaphores }, NULL);
	semaphores = semget(IPC_PRIVATE, 2, 0600);
	sem_init(&go, 0, 0);
	for_each (c, cases) {
		if (c->prepare)
			c->prepare(c);
		pthread_create(&c->thread, NULL, run_case, c);
	}
	for_each (c, cases)
		while (!is_asleep(c))
			usleep(1000);
	ready();
	getchar();

	for_each (c, cases)
		sem_post(&go);
	for_each (c, cases)
		if (!c->release)
			pthread_join(c->thread, NULL);
	for_each (c, cases)
		if (c->release) {
			c->release(c);
			pthread_join(c->thread, NULL);
		}
	for_each (c, cases)
		print_verdict(c);
	fflush(stdout);
	remove_semaphores(0);
}
