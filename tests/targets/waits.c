/* waits DIRECTORY: a thread for each thing that a program can wait on, named after it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "target.h"

static pthread_mutex_t named_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sockaddr_in tcp_address = { AF_INET };
static struct sockaddr_un unix_address = { AF_UNIX, "server.sock" };

static int open_socket(void *address, socklen_t size, int listens)
{
	int fd = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
	if (listens ? bind(fd, address, size) || listen(fd, 8) || getsockname(fd, address, &size)
		    : connect(fd, address, size))
		abort();
	return fd;
}

static void *read_from(int fd)
{
	exit((int)read(fd, &(char){ 0 }, 1));
}

static void *on_tcp(void *unused)
{
	return read_from(open_socket(&tcp_address, sizeof tcp_address, 0));
}

static void *on_unix(void *unused)
{
	poll(&(struct pollfd){ open_socket(&unix_address, sizeof unix_address, 0), POLLIN }, 1,
	     99000);
	return unused;
}

static void *on_pipe(void *unused)
{
	int ends[2];
	return pipe(ends) ? unused : read_from(ends[0]);
}

static void *on_fifo(void *unused)
{
	mkfifo("queue", 0600);
	return read_from(open("queue", O_RDWR));
}

static void *on_file_lock(void *unused)
{
	flock(creat("lockfile", 0600), LOCK_EX);
	flock(open("lockfile", O_RDONLY), LOCK_EX);
	return unused;
}

static void *on_child(void *unused)
{
	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execlp("sleep", "sleep", "100", NULL);
	}
	waitpid(child, NULL, 0);
	return unused;
}

static void *on_mutex(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

static void start(const char *name, void *(*function)(void *), void *argument)
{
	pthread_t thread;
	pthread_create(&thread, NULL, function, argument);
	pthread_setname_np(thread, name);
}

int main(int argc, char **argv)
{
	if (argc < 2 || chdir(argv[1]))
		return 2;
	tcp_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	open_socket(&tcp_address, sizeof tcp_address, 1);
	int unix_listener = open_socket(&unix_address, sizeof unix_address, 1);
	pthread_mutex_t *heap_lock = calloc(1, sizeof *heap_lock);
	pthread_mutex_lock(&named_lock);
	pthread_mutex_lock(heap_lock);

	start("tcp", on_tcp, NULL);
	start("unix", on_unix, NULL);
	start("pipe", on_pipe, NULL);
	start("fifo", on_fifo, NULL);
	start("file-lock", on_file_lock, NULL);
	start("child", on_child, NULL);
	start("named-lock", on_mutex, &named_lock);
	start("heap-lock", on_mutex, heap_lock);
	accept(unix_listener, NULL, NULL);
	ready();
	printf("%d %p\n", ntohs(tcp_address.sin_port), (void *)heap_lock);
	fflush(stdout);
	sleep(LIFETIME_SECONDS);
	return 0;
}
