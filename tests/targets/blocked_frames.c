/* A thread for each shape of frame and each kind of wait, named SHAPE:WAIT. Each leaves convincing
 * old frames on its stack before it blocks in thread_main -> outer -> SHAPE -> WAIT. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "assembly.h"
#include "target.h"

#define COUNT(array) (int)(sizeof(array) / sizeof(*(array)))
#define KEEP(buffer) __asm__ volatile("" ::"r"(buffer) : "memory")

static const char *const shapes[] = { "plain",	 "buffer",  "pushes",	"vla",
				      "aligned", "pointer", "recursive" };
static const char *const waits[] = { "sleep", "read", "poll", "select", "epoll", "recv",
				     "mutex", "cond", "sem",  "sigw",	"raw" };
enum { NO_WAIT = -1 };

static int pipe_ends[2], sockets[2], epoll;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore, started;
static sigset_t no_signals;
static volatile size_t variable_size = 4096;

/* Inlined, so that the shape is the innermost frame of ours. It also gives each a jump table. */
static inline __attribute__((always_inline)) void block(int wait)
{
	struct epoll_event event;
	long result = 0;
	switch (wait) {
	case 0:
		result = sleep(LIFETIME_SECONDS);
		break;
	case 1:
		result = read(pipe_ends[0], &event, 1);
		break;
	case 2:
		result = poll(&(struct pollfd){ pipe_ends[0], POLLIN }, 1, -1);
		break;
	case 3:
		result = select(0, NULL, NULL, NULL, NULL);
		break;
	case 4:
		result = epoll_wait(epoll, &event, 1, -1);
		break;
	case 5:
		result = recv(sockets[0], &event, 1, 0);
		break;
	case 6:
		result = pthread_mutex_lock(&held);
		break;
	case 7:
		pthread_mutex_lock(&guard);
		result = pthread_cond_wait(&condition, &guard);
		break;
	case 8:
		result = sem_wait(&semaphore);
		break;
	case 9:
		result = sigwaitinfo(&no_signals, NULL);
		break;
	case 10:
		result = raw_call(SYS_ppoll, (long[6]){ 0 });
		break;
	default:
		return;
	}
	_exit(result < 0 ? 2 : 3); /* no wait is meant to end */
}

NOINLINE void plain(int wait)
{
	block(wait);
}

NOINLINE void buffer(int wait)
{
	char space[4096];
	KEEP(space);
	block(wait);
}

NOINLINE void takes_nine(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
	KEEP(a + b + c + d + e + f + g + h + i);
}

NOINLINE void pushes(int wait)
{
	takes_nine(1, 2, 3, 4, 5, 6, wait, wait, wait);
	block(wait);
	takes_nine(1, 2, 3, 4, 5, 6, wait, wait, wait);
}

NOINLINE void vla(int wait)
{
	char space[variable_size];
	KEEP(space);
	block(wait);
}

NOINLINE void aligned(int wait)
{
	_Alignas(64) char space[4096];
	KEEP(space);
	block(wait);
}

/* The live call of this one is indirect, and the old one direct. */
NOINLINE void pointer(int wait)
{
	char space[variable_size];
	KEEP(space);
	block(wait);
}

static void (*volatile indirectly)(int) = pointer;
static void (*volatile again)(int, bool);

/* Only its outer call is direct. */
NOINLINE void recursive(int wait, bool is_inner)
{
	char space[variable_size];
	KEEP(space);
	if (is_inner)
		block(wait);
	else
		again(wait, true);
	KEEP_FRAME();
}

static inline __attribute__((always_inline)) void call_directly(int shape, int wait)
{
	if (shape == 0)
		plain(wait);
	if (shape == 1)
		buffer(wait);
	if (shape == 2)
		pushes(wait);
	if (shape == 3)
		vla(wait);
	if (shape == 4)
		aligned(wait);
	if (shape == 6)
		recursive(wait, false);
	KEEP_FRAME();
}

NOINLINE void stale(int shape, int levels)
{
	char space[256];
	KEEP(space);
	if (levels > 0)
		stale(shape, levels - 1);
	else if (shape == 5)
		pointer(NO_WAIT);
	else
		call_directly(shape, NO_WAIT);
	KEEP_FRAME();
}

NOINLINE void outer(int shape, int wait)
{
	/* Every other thread with a vla has a clean stack, on which a scan can succeed. */
	if (shape != 3 || wait % 2)
		stale(shape, wait % 3);
	if (shape == 5)
		indirectly(wait);
	call_directly(shape, wait);
}

NOINLINE void *thread_main(void *number)
{
	int shape = (int)(long)number / COUNT(waits), wait = (int)(long)number % COUNT(waits);
	char name[32];
	snprintf(name, sizeof(name), "%s:%s", shapes[shape], waits[wait]);
	prctl(PR_SET_NAME, name);
	sem_post(&started);
	void (*volatile callback)(int, int) = outer;
	callback(shape, wait);
	return NULL;
}

int main(void)
{
	again = recursive;
	epoll = epoll_create1(0);
	if (pipe(pipe_ends) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
		return 1;
	sem_init(&semaphore, 0, 0);
	sem_init(&started, 0, 0);
	pthread_mutex_lock(&held);
	for (long i = 0; i < COUNT(shapes) * COUNT(waits); i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, thread_main, (void *)i);
		sem_wait(&started);
	}
	ready();
	plain(0);
	return 0;
}
