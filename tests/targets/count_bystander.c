/* count_bystander SCENE: does a thing that tracing or a trap could change, and prints "right". */
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "assembly.h"
#include "target.h"

enum { BYTES = 4 << 20, PIECE = 64 << 10, ROUNDS = 5 };

static unsigned char sent[BYTES], received[BYTES];

/* Each returns the byte after its call, and goes on past it. */
int subject_popped(void), subject_added(void);
__asm__(".text\n"
	"by_popping: pop %rdx\nmovzbl (%rdx), %eax\ninc %rdx\njmp *%rdx\n"
	"by_adding: mov (%rsp), %rdx\nmovzbl (%rdx), %eax\nincq (%rsp)\nret\n"
	".type subject_popped, @function\n"
	"subject_popped: call by_popping\n.byte 42\nret\n"
	".size subject_popped, . - subject_popped\n"
	".type subject_added, @function\n"
	"subject_added: call by_adding\n.byte 43\nret\n"
	".size subject_added, . - subject_added\n");

__attribute__((noipa)) static void work(void)
{
	KEEP_FRAME();
}

static bool data_after_calls(void)
{
	return subject_popped() == 42 && subject_added() == 43;
}

/* Moves the other end's bytes, and sends a signal that is ignored after each piece. */
static void start_peer(int fd, bool reads, size_t total)
{
	pid_t parent = getpid();
	if (fork())
		return;
	alarm(LIFETIME_SECONDS);
	size_t done = 0;
	for (ssize_t size = 1; done < total && size > 0; done += size) {
		size_t part = total - done < PIECE ? total - done : PIECE;
		size = reads ? read(fd, received + done, part) : write(fd, sent + done, part);
		usleep(500);
		kill(parent, SIGWINCH);
	}
	_exit(reads && memcmp(sent, received, total) != 0);
}

static bool peer_is_content(void)
{
	int status;
	return wait(&status) > 0 && status == 0;
}

static bool writes(void)
{
	int ends[2];
	if (pipe(ends))
		return false;
	start_peer(ends[0], true, BYTES);
	return write(ends[1], sent, BYTES) == BYTES && peer_is_content();
}

NOINLINE long write_raw(int fd)
{
	return raw_call(SYS_write, (long[6]){ fd, (long)sent, BYTES });
}

static bool writes_raw(void)
{
	int ends[2];
	if (pipe(ends))
		return false;
	start_peer(ends[0], true, BYTES);
	return write_raw(ends[1]) == BYTES && peer_is_content();
}

static bool writes_vector(void)
{
	int ends[2];
	struct iovec spans[] = { { sent, 1000 }, { sent + 1000, BYTES - 1000 } };
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	start_peer(ends[0], true, BYTES);
	return writev(ends[1], spans, 2) == BYTES && peer_is_content();
}

static bool receives(void)
{
	int ends[2];
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	start_peer(ends[0], false, BYTES);
	return recv(ends[1], received, BYTES, MSG_WAITALL) == BYTES &&
	       !memcmp(sent, received, BYTES) && peer_is_content();
}

static bool gets_random_bytes(void)
{
	timer_t timer;
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGWINCH };
	timer_create(CLOCK_MONOTONIC, &event, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ { 0, 1000000 }, { 0, 1000000 } }, NULL);
	bool is_whole = getrandom(received, BYTES, 0) == BYTES;
	timer_delete(timer);
	return is_whole;
}

/* It is short by nature, and raises a signal that is ignored. */
static bool loses_its_reader(void)
{
	int ends[2];
	if (pipe(ends))
		return false;
	signal(SIGPIPE, SIG_IGN);
	start_peer(ends[0], true, BYTES / 4);
	close(ends[0]);
	ssize_t size = write(ends[1], sent, BYTES);
	return size >= BYTES / 4 && size < BYTES / 2 && peer_is_content();
}

/* Its reader begins once standard input closes. */
static bool writes_when_told(void)
{
	int ends[2];
	if (pipe(ends))
		return false;
	if (fork() == 0) {
		if (read(ends[0], received, 1) == 1)
			ready();
		while (getchar() != EOF)
			;
		close(ends[1]);
		long total = 1;
		for (ssize_t size; (size = read(ends[0], received, PIECE)) > 0;)
			total += size;
		printf("read %ld\n", total);
		exit(0);
	}
	ssize_t size = write(ends[1], sent, BYTES);
	close(ends[1]);
	bool is_content = peer_is_content();
	printf("wrote %zd\n", size);
	exit(!is_content);
}

#ifdef RAW
static bool blocks_trap(void)
{
	uint64_t trap = 1 << (SIGTRAP - 1), before = 0;
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &trap, NULL, sizeof trap);
	work();
	syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &trap, &before, sizeof trap);
	return before & trap;
}
#endif

static bool wakes_futexes(void)
{
	int word = 0;
	for (int i = 0; i < 1000; i++)
		syscall(SYS_futex, &word, 1, 1);
	return true;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		bool (*run)(void);
	} scenes[] = {
		SCENE(data_after_calls),  SCENE(writes),
		SCENE(writes_vector),	  SCENE(receives),
		SCENE(gets_random_bytes), SCENE(loses_its_reader),
		SCENE(writes_when_told),  SCENE(wakes_futexes),
		SCENE(writes_raw),
#ifdef RAW
		SCENE(blocks_trap),
#endif
	};
	alarm(LIFETIME_SECONDS);
	for (size_t i = 0; i < BYTES; i++)
		sent[i] = i % 251;
	int right = 0;
	for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
		for (int round = 0; round < ROUNDS && strcmp(scenes[i].name, argv[1]) == 0;
		     round++) {
			right += scenes[i].run();
			work();
		}
	puts(right == ROUNDS ? "right" : "wrong");
	return 0;
}
