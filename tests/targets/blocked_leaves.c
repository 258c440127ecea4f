/* Threads that block in functions which call no other, each named for the caller of that leaf:
 * thread_main -> outer -> NAME -> the leaf. Each first leaves old frames of a rival caller. */
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>

#include "assembly.h"
#include "target.h"

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t started;
static int word, locked_file;
static volatile int never;
static long (*volatile pointer)(long, ...) = syscall;

NOINLINE void rival(void)
{
	syscall(SYS_getppid);
	flock(-1, LOCK_SH);
	KEEP_FRAME();
}

NOINLINE void in_syscall(void)
{
	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
	KEEP_FRAME();
}

NOINLINE void by_pointer(void)
{
	pointer(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
	KEEP_FRAME();
}

NOINLINE void in_two_places(void)
{
	if (never)
		syscall(SYS_getppid);
	KEEP_FRAME();
	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL); /* SECOND_PLACE */
	KEEP_FRAME();
}

NOINLINE void in_flock(void)
{
	flock(locked_file, LOCK_EX);
	KEEP_FRAME();
}

NOINLINE void in_read_lock(void)
{
	pthread_rwlock_rdlock(&rwlock);
	KEEP_FRAME();
}

NOINLINE void in_write_lock(void)
{
	pthread_rwlock_wrlock(&rwlock);
	KEEP_FRAME();
}

static NOINLINE void own_leaf(void)
{
	raw_call(SYS_ppoll, (long[6]){ 0 });
}

NOINLINE void in_own_leaf(void)
{
	own_leaf();
	KEEP_FRAME();
}

static const char *const names[] = { "in_syscall",   "by_pointer",    "in_two_places", "in_flock",
				     "in_read_lock", "in_write_lock", "in_own_leaf" };

NOINLINE void outer(const char *name)
{
#define CASE(function)                                                                             \
	if (strcmp(name, #function) == 0)                                                          \
	function()
	rival();
	CASE(in_syscall);
	CASE(by_pointer);
	CASE(in_two_places);
	CASE(in_flock);
	CASE(in_read_lock);
	CASE(in_write_lock);
	CASE(in_own_leaf);
	KEEP_FRAME();
}

NOINLINE void *thread_main(void *name)
{
	prctl(PR_SET_NAME, name);
	sem_post(&started);
	outer(name);
	_exit(2); /* no wait is meant to end */
}

int main(int argc, char **argv)
{
	locked_file = open(argv[0], O_RDONLY);
	flock(open(argv[0], O_RDONLY), LOCK_SH);
	pthread_rwlock_wrlock(&rwlock);
	sem_init(&started, 0, 0);
	for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, thread_main, (void *)names[i]);
		sem_wait(&started);
	}
	ready();
	pause();
	return 0;
}
