/* parties SCENE FILE: threads and processes that wait for each other in one way or another. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "channels.h"

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static const char *path;

static pthread_t start(const char *name, void *(*function)(void *), void *argument)
{
	pthread_t thread;
	pthread_create(&thread, NULL, function, argument);
	pthread_setname_np(thread, name);
	return thread;
}

static NOINLINE void hold_on(void)
{
	ready();
	sleep(LIFETIME_SECONDS);
	KEEP_FRAME();
}

static void *take(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

static void *use_table(void *writes)
{
	(writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table);
	return NULL;
}

static void rwlock(void)
{
	pthread_rwlock_wrlock(&table);
	start("reader", use_table, NULL);
	start("writer", use_table, "");
	hold_on();
}

static void twin_locks(void)
{
	bool is_child = !fork_as("twin");
	pthread_mutex_lock(&ledger);
	start("waiter", take, &ledger);
	if (is_child)
		pause();
	hold_on();
}

static void shared_mutex(void)
{
	pthread_mutex_t *mutex = mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t shared;
	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(mutex, &shared);
	pthread_mutex_lock(mutex);
	if (!fork_as("waiter"))
		take(mutex);
	hold_on();
}

/* Its descriptors are closed to its own user. */
static void hidden_holder(void)
{
	int locked[2];
	CHECK(pipe(locked));
	if (!fork_as("hidden")) {
		prctl(PR_SET_DUMPABLE, 0);
		flock(open(path, O_RDWR | O_CREAT, 0600), LOCK_EX);
		send_byte(locked[1]);
		pause();
	}
	receive_byte(locked[0]);
	ready();
	flock(open(path, O_RDWR), LOCK_EX);
}

static void many_descriptors(void)
{
	struct rlimit files;
	CHECK(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	CHECK(setrlimit(RLIMIT_NOFILE, &files));
	int locked[2];
	CHECK(pipe(locked));
	if (!fork_as("hoarder")) {
		flock(open(path, O_RDWR | O_CREAT, 0600), LOCK_EX);
		send_byte(locked[1]);
		pause();
	}
	receive_byte(locked[0]);
	int fd = open(path, O_RDWR);
	for (int i = 0; i < 4000; i++)
		dup(locked[0]);
	ready();
	flock(fd, LOCK_EX);
}

static void join_cycle(void)
{
	pthread_mutex_lock(&ledger);
	pthread_t thread = start("helper", take, &ledger);
	ready();
	pthread_join(thread, NULL);
}

static void *await_child(void *child)
{
	if (!fork_as("bystander"))
		pause();
	ready();
	waitpid(*(pid_t *)child, NULL, 0);
	return NULL;
}

static void siblings_child(void)
{
	pid_t child = fork_as("awaited");
	if (child)
		start("waiter", await_child, &child);
	pause();
}

static void write_for_ever(int fd)
{
	static char block[4096];
	for (;;)
		CHECK(write(fd, block, sizeof block));
}

static void await_talker(bool has_reader)
{
	int ends[2];
	CHECK(pipe(ends));
	if (has_reader && !fork_as("reader")) {
		close(ends[1]);
		pause();
	}
	pid_t child = fork_as("talker");
	close(ends[child != 0]);
	if (!child)
		write_for_ever(ends[1]);
	ready();
	waitpid(child, NULL, 0);
}

static void pipe_cycle(void)
{
	await_talker(false);
}

static void pipe_with_another_reader(void)
{
	await_talker(true);
}

static void write_to_each_other(time_t timeout)
{
	int ends[2];
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	CHECK(setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ timeout },
			 sizeof(struct timeval)));
	bool is_child = !fork_as("talker");
	close(ends[is_child]);
	if (!is_child)
		ready();
	write_for_ever(ends[!is_child]);
}

static void socket_cycle(void)
{
	write_to_each_other(0);
}

static void socket_with_timeout(void)
{
	write_to_each_other(60);
}

static void file_lock_cycle(void)
{
	int locked[2];
	CHECK(pipe(locked));
	pid_t child = fork_as("locker");
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	if (!child) {
		receive_byte(locked[0]);
		flock(fd, LOCK_EX);
	}
	flock(fd, LOCK_EX);
	send_byte(locked[1]);
	ready();
	waitpid(child, NULL, 0);
}

static void unaccepted(const char *transport)
{
	Listener listener = listen_by(transport);
	if (!fork_as("deaf"))
		pause();
	close(listener.fd);
	int fd = connect_to(&listener);
	ready();
	receive_byte(fd);
}

static void unaccepted_tcp(void)
{
	unaccepted("tcp");
}

static void unaccepted_unix(void)
{
	unaccepted("unix");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		SCENE(rwlock),		SCENE(twin_locks),	    SCENE(shared_mutex),
		SCENE(hidden_holder),	SCENE(many_descriptors),    SCENE(join_cycle),
		SCENE(siblings_child),	SCENE(pipe_cycle),	    SCENE(pipe_with_another_reader),
		SCENE(socket_cycle),	SCENE(file_lock_cycle),	    SCENE(unaccepted_tcp),
		SCENE(unaccepted_unix), SCENE(socket_with_timeout),
	};
	for (size_t i = 0; argc > 2 && i < sizeof scenes / sizeof *scenes; i++) {
		path = argv[2];
		if (!strcmp(argv[1], scenes[i].name))
			scenes[i].play();
	}
	return 2;
}
