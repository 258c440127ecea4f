/* main -> mid -> the situation that argv[1] names, for as long as the program lives. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "assembly.h"
#include "target.h"

static volatile unsigned long sink = 1;
static _Alignas(16) char own_stack[1 << 18];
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
	char *stub;
	FIND_STUB(getsid, stub);
	point_stub_at_itself(stub);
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
	".cfi_startproc\n" TRAP ".cfi_endproc\n.size interrupted, . - interrupted");

NOINLINE void takes_signal(void)
{
	if (strcmp(argument, "altstack") == 0)
		sigaltstack(&(stack_t){ .ss_sp = own_stack, .ss_size = sizeof(own_stack) }, NULL);
	sigaction(SIGILL, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	interrupted();
	KEEP_FRAME();
}

static void ignore(int number)
{
}

NOINLINE void returns_from_signals(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	ready();
	while (sink)
		kill(getpid(), SIGUSR1);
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

NOINLINE void calls_leaf_by_pointer(void)
{
	static void (*volatile pointer)(void) = leaf;
	pointer();
}

#define ASSEMBLY(name, code)                                                                       \
	void name(void *bait);                                                                     \
	__asm__(".text\n.type " #name ", @function\n" #name ":\n" code "\n.size " #name            \
		", . - " #name)

/* None has an unwind entry. In a baited call, both the frame and the frame pointer hold the
 * caller's own return address. */
ASSEMBLY(returns, BAITED_CALL RETURN_FROM_BAITED_CALL);
ASSEMBLY(never_returns, BAITED_CALL TRAP);
ASSEMBLY(runs_into_the_next, BAITED_CALL);
ASSEMBLY(the_next, SMALL_FUNCTION);
ASSEMBLY(has_two_ways, BAITED_CALL TWO_WAYS_OUT);
ASSEMBLY(realigns, REALIGNED_CALL);
/* Its rule needs a scratch register, which only a callee of its own would keep. */
ASSEMBLY(trusts_scratch, ".cfi_startproc\n" CALL_WITH_FRAME_IN_SCRATCH TRAP ".cfi_endproc");
ASSEMBLY(keeps_scratch, ".cfi_startproc\n" SPIN ".cfi_endproc");
/* Its rule leaves out the frame, which begins with a zero as a fiber's stack does. */
ASSEMBLY(has_wrong_rule, ".cfi_startproc\n" CALL_WITH_WRONG_RULE TRAP ".cfi_endproc");
/* As coroutine libraries start a function: on another stack, with zero to return to. */
ASSEMBLY(starts_fiber, START_OF_FIBER);

#define ASSEMBLY_CASE(function)                                                                    \
	if (strcmp(argument, #function) == 0)                                                      \
	function(__builtin_return_address(0))

NOINLINE void calls_assembly(void)
{
	ASSEMBLY_CASE(returns);
	ASSEMBLY_CASE(never_returns);
	ASSEMBLY_CASE(runs_into_the_next);
	ASSEMBLY_CASE(has_two_ways);
	ASSEMBLY_CASE(realigns);
	ASSEMBLY_CASE(has_wrong_rule);
	ready();
	ASSEMBLY_CASE(trusts_scratch);
	KEEP_FRAME();
}

NOINLINE void coroutine(void)
{
	leaf();
	KEEP_FRAME();
}

NOINLINE void makes_own_fiber(void)
{
	starts_fiber(own_stack + sizeof own_stack);
}

/* As loaders do that want it in huge pages. */
NOINLINE void moves_its_code(void)
{
	extern char in_code[] __asm__("main");
	uintptr_t start = 0, end = 0;
	FILE *maps = fopen("/proc/self/maps", "r");
	while (end <= (uintptr_t)in_code && fscanf(maps, "%lx-%lx%*[^\n]", &start, &end) == 2)
		;
	bool is_huge = strcmp(argument, "to_huge_pages") == 0;
	size_t size = is_huge ? 2 << 20 : end - start;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | (is_huge ? MAP_HUGETLB : 0), -1, 0);
	memcpy(copy, (void *)start, end - start);
	mprotect(copy, size, PROT_READ | PROT_EXEC);
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED)
		leaf();
	KEEP_FRAME();
}

#ifdef __GLIBC__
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
	SITUATION(returns_from_signals);
	SITUATION(goes_deep);
	SITUATION(goes_wide);
	SITUATION(calls_assembly);
	SITUATION(makes_own_fiber);
	SITUATION(moves_its_code);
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
