/* chain unix|tcp|pipe flock|fcntl FILE SECONDS: a client waits for a server, which computes or
 * waits for a lock that a third process holds. Prints the parts of the client's wait. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "channels.h"

static struct {
	double parsing, saving;
} * spent;
static bool uses_flock;

static inline __attribute__((always_inline)) void set_lock(int fd, bool is_locked)
{
	if (uses_flock)
		flock(fd, is_locked ? LOCK_EX : LOCK_UN);
	else
		fcntl(fd, F_SETLKW, &(struct flock){ is_locked ? F_WRLCK : F_UNLCK, .l_len = 10 });
}

static NOINLINE void copy(int fd)
{
	set_lock(fd, true);
	usleep(STRETCH * (25000 + rand() % 20000));
	set_lock(fd, false);
}

static NOINLINE void parse(void)
{
	spin_for(STRETCH * 0.01);
}

static NOINLINE void save(int fd)
{
	set_lock(fd, true);
	set_lock(fd, false);
	KEEP_FRAME();
}

static void serve(int in, int out, const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	while (receive_byte(in)) {
		double began = seconds_now();
		parse();
		double parsed = seconds_now();
		save(fd);
		spent->parsing += parsed - began;
		spent->saving += seconds_now() - parsed;
		send_byte(out);
	}
	_exit(0);
}

static NOINLINE void fetch(int out, int in)
{
	send_byte(out);
	if (!receive_byte(in))
		abort();
}

int main(int argc, char **argv)
{
	if (argc < 5)
		return 2;
	uses_flock = !strcmp(argv[2], "flock");
	spent = mmap(NULL, sizeof *spent, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	prctl(PR_SET_NAME, "client");
	if (!fork_as("backup"))
		for (int fd = open(argv[3], O_RDWR | O_CREAT, 0600);; usleep(STRETCH * 2000))
			copy(fd);

	bool uses_pipes = !strcmp(argv[1], "pipe");
	Listener listener = listen_by(argv[1]);
	int requests[2], replies[2];
	CHECK(pipe(requests) | pipe(replies));
	bool is_server = !fork_as("server");
	close(requests[is_server]);
	close(replies[!is_server]);
	if (!uses_pipes)
		requests[!is_server] = replies[is_server] =
			is_server ? accept(listener.fd, NULL, NULL) : connect_to(&listener);
	if (is_server)
		serve(requests[0], replies[1], argv[3]);

	ready();
	double began = seconds_now(), seconds;
	while ((seconds = seconds_now() - began) < atof(argv[4]))
		fetch(requests[1], replies[0]);
	printf("{\"parse\": %f, \"save\": %f}\n", spent->parsing / seconds,
	       spent->saving / seconds);
	return 0;
}
