/* main -> mid -> the situation that argv[1] names, for as long as the program lives. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "target.h"

static volatile unsigned long sink = 1;
static char own_stack[1 << 18];
static const char *argument;

NOINLINE void leaf(void)
{
	ready();
	while (sink)
		sink |= 1;
}

NOINLINE void reads_clock(void)
{
	ready();
	for (struct timespec now; sink;)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

NOINLINE void calls_through_plt(void)
{
	ready();
	while (sink)
		sink |= strlen(argument);
}

/* A sample seldom meets a stub, so this one is made to jump to itself. */
NOINLINE void spins_in_plt(void)
{
	char *jump;
	__asm__("lea getsid@PLT(%%rip), %0" : "=r"(jump));
	jump = memmem(jump, 16, "\xff\x25", 2);
	int distance;
	memcpy(&distance, jump + 2, sizeof distance);
	memcpy(jump + 6 + distance, &jump, sizeof jump);
	ready();
	sink = getsid(0);
}

NOINLINE void jumps(void)
{
	static jmp_buf place;
	ready();
	_setjmp(place);
	if (sink)
		_longjmp(place, 1);
}

NOINLINE void handler(int number)
{
	leaf(); /* NOLINT(bugprone-signal-handler): it interrupts nothing but one instruction */
	KEEP_FRAME();
}

/* The signal comes at its very first byte, so one byte back lies in another function. */
void interrupted(void);
__asm__(".text\n.type interrupted, @function\ninterrupted:\n"
	".cfi_startproc\nud2\n.cfi_endproc\n.size interrupted, . - interrupted");

NOINLINE void takes_signal(void)
{
	if (strcmp(argument, "altstack") == 0)
		sigaltstack(&(stack_t){ .ss_sp = own_stack, .ss_size = sizeof(own_stack) }, NULL);
	sigaction(SIGILL, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	interrupted();
	KEEP_FRAME();
}

NOINLINE void recurse(long depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		leaf();
	KEEP_FRAME();
}

NOINLINE void goes_deep(void)
{
	recurse(strtol(argument, NULL, 10));
	KEEP_FRAME();
}

NOINLINE void wide(int depth)
{
	char buffer[64 << 10];
	__asm__ volatile("" ::"r"(buffer) : "memory");
	if (depth > 1)
		wide(depth - 1);
	else
		leaf();
	KEEP_FRAME();
}

NOINLINE void goes_wide(void)
{
	wide(10);
	KEEP_FRAME();
}

/* It has no unwind entry, and both its frame and rbp hold a bait: its caller's return address. */
void without_cfi(void *bait);
__asm__(".text\n.type without_cfi, @function\nwithout_cfi:\n"
	"push %rbp\npush %rdi\npush %rdi\nmov %rsp, %rbp\ncall leaf\nud2\n"
	".size without_cfi, . - without_cfi");

NOINLINE void calls_assembly(void)
{
	without_cfi(__builtin_return_address(0));
	KEEP_FRAME();
}

#ifdef __GLIBC__
NOINLINE void coroutine(void)
{
	leaf();
	KEEP_FRAME();
}

NOINLINE void switches_stack(void)
{
	ucontext_t from, to;
	getcontext(&to);
	to.uc_stack = (stack_t){ .ss_sp = own_stack, .ss_size = sizeof(own_stack) };
	to.uc_link = &from;
	makecontext(&to, coroutine, 0);
	swapcontext(&from, &to);
}
#endif

NOINLINE void vforks(void)
{
	if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		/* NOLINTBEGIN(clang-analyzer-unix.Vfork): the parent is to stay blocked */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		ready();
		pause();
		/* NOLINTEND(clang-analyzer-unix.Vfork) */
		_exit(0);
	}
}

NOINLINE void spawns(void)
{
	ready();
	while (sink) {
		pid_t child;
		if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){ "true", NULL },
				NULL) == 0)
			waitpid(child, NULL, 0);
	}
}

NOINLINE void *worker(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	leaf();
	return NULL;
}

NOINLINE void exits_main_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, worker, (void *)pthread_self());
	pthread_exit(NULL);
}

#define SITUATION(function)                                                                        \
	if (strcmp(name, #function) == 0)                                                          \
	function()

NOINLINE void mid(const char *name)
{
	SITUATION(reads_clock);
	SITUATION(calls_through_plt);
	SITUATION(spins_in_plt);
	SITUATION(jumps);
	SITUATION(takes_signal);
	SITUATION(goes_deep);
	SITUATION(goes_wide);
	SITUATION(calls_assembly);
#ifdef __GLIBC__
	SITUATION(switches_stack);
#endif
	SITUATION(vforks);
	SITUATION(spawns);
	SITUATION(exits_main_thread);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	argument = argc > 2 ? argv[2] : "";
	mid(argv[1]);
	return 1;
}
