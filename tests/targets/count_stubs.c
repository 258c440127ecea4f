/* count_stubs SCENE ROUNDS: assembly that goes wrong if the code which counts it shows in any way.
 * It prints how many times it called the scene's function, and fails if an answer was wrong. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "target.h"

#define FUNCTION(name, body)                                                                       \
	long name(long);                                                                           \
	__asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" body           \
		".size " #name ", . - " #name "\n")

enum { PAGE = 4096, ARITHMETIC_FLAGS = 0x8d5, WORKERS = 3 };

/* Sets the flags to its argument, and returns them after every kind of transfer. It also checks
 * rax, rcx and both ends of the red zone. */
FUNCTION(subject_keeps, "	push %rdi\n"
			"	popf\n"
			"	mov %rdi, %rax\n"
			"	mov %rdi, %rcx\n"
			"	lea subject_returns(%rip), %rdx\n"
			"	push %rdx\n"
			"	call *(%rsp)\n"
			"	call *%rdx\n"
			"	call subject_returns\n"
			"	pop %rdx\n"
			"	mov %rdi, -8(%rsp)\n"
			"	mov %rdi, -128(%rsp)\n"
			"	lea 3f(%rip), %r9\n"
			"	jo 1f\n"
			"1:	js 2f\n"
			"2:	jmp *%r9\n"
			"3:	jrcxz 4f\n"
			"4:	jmp *onwards(%rip)\n"
			"5:	mov -8(%rsp), %rdx\n"
			"	pushf\n"
			"	xor %rdi, %rax\n"
			"	xor %rdi, %rcx\n"
			"	xor %rdi, %rdx\n"
			"	xor -120(%rsp), %rdi\n"
			"	or %rcx, %rdi\n"
			"	or %rdx, %rdi\n"
			"	or %rax, %rdi\n"
			"	pop %rax\n"
			"	jz 6f\n"
			"	not %rax\n"
			"6:	ret\n"
			".pushsection .data\nonwards: .quad 5b\n.popsection\n");
FUNCTION(subject_returns, "	ret\n");

/* Each of its first bytes is an instruction, and adds one. */
FUNCTION(subject_slide, "	.rept 8\n	scasb\n	.endr\n"
			"	mov %rdi, %rax\n"
			"	ret\n");

/* Runs on the stack that it is given, of which it needs no byte. */
FUNCTION(subject_stackless, "	xchg %rdi, %rsp\n"
			    "	lea 2f(%rip), %rax\n"
			    "	stc\n"
			    "	jmp 1f\n"
			    "1:	jmp *%rax\n"
			    "2:	setc %al\n"
			    "	movzbl %al, %eax\n"
			    "	mov %rdi, %rsp\n"
			    "	ret\n");

/* Its last block has one byte, and then comes padding or another function. */
FUNCTION(subject_short, "	call neighbour\n"
			"	ret\n");
#ifdef PADDED
__asm__(".fill 4, 1, 0xcc\n.balign 8, 0xcc");
#endif
FUNCTION(neighbour, "	lea 0x31(%rdi), %rax\n"
		    "	ret\n");

/* It jumps over its lock prefix if its argument is odd. */
FUNCTION(subject_locks, "	test $1, %dil\n"
			"	jnz 1f\n"
			"	lock\n"
			"1:	incq -8(%rsp)\n"
			"	ret\n");

FUNCTION(restartable, "	lea 1f(%rip), %rax\n"
		      "	ret\n"
		      ".pushsection __rseq_cs, \"aw\"\n1: .zero 32\n.popsection\n");

#ifdef WRITABLE
__asm__(".pushsection .changing, \"awx\"\n.type writable, @function\n"
	"writable: ret\n.size writable, 1\n.popsection");
#endif

extern const char __executable_start[], etext[]; /* NOLINT(bugprone-reserved-identifier) */
static volatile long signals, wrong;
static long rounds;

static void check_pc(int number, siginfo_t *info, void *context)
{
	const char *pc = (const char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	wrong += pc < __executable_start || pc >= etext;
	signals++;
}

static long keep_flags(long round)
{
	long flags = (long)(round * 2654435761UL >> 7) & ARITHMETIC_FLAGS;
	return (subject_keeps(flags) & ARITHMETIC_FLAGS) != flags;
}

/* Between signals it runs no library, so each pc is in this file. */
static long under_signals(void)
{
	struct sigaction action = { .sa_sigaction = check_pc, .sa_flags = SA_SIGINFO };
	sigaction(SIGPROF, &action, NULL);
	timer_t timer;
	timer_create(CLOCK_MONOTONIC,
		     &(struct sigevent){ .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF },
		     &timer);
	long calls = 0;
	while (signals < rounds) {
		long before = signals, result = SYS_timer_settime;
		struct itimerspec soon = { .it_value.tv_nsec = 20000 + 7 * before };
		register long old __asm__("r10") = 0;
		__asm__ volatile("syscall"
				 : "+a"(result)
				 : "D"(timer), "S"(0), "d"(&soon), "r"(old)
				 : "rcx", "r11", "memory");
		while (signals == before)
			if (keep_flags(calls++))
				abort();
	}
	return calls;
}

static void *keep_often(void *unused)
{
	for (long i = 0; i < rounds; i++)
		if (keep_flags(i))
			abort();
	return NULL;
}

/* It runs alone first, so that the counters are in use when the others start. */
static long in_threads(void)
{
	pthread_t threads[WORKERS];
	keep_often(NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&threads[i], NULL, keep_often, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	return (WORKERS + 1) * rounds;
}

static long in_processes(void)
{
	keep_often(NULL);
	for (int i = 0; i < WORKERS; i++)
		if (fork() == 0)
			_exit(keep_often(NULL) != NULL);
	for (int status; wait(&status) > 0;)
		wrong += status != 0;
	return (WORKERS + 1) * rounds;
}

static long into_the_middle(void)
{
	static const char bytes[8];
	for (long i = 0; i < rounds * 8; i++) {
		long (*volatile entry)(long) = (void *)((char *)subject_slide + i % 8);
		wrong += entry((long)bytes) != (long)bytes + 8 - i % 8;
	}
	return rounds;
}

static long without_a_stack(void)
{
	char *nothing = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (long i = 0; i < rounds; i++)
		wrong += subject_stackless((long)nothing + PAGE) != 1;
	return rounds;
}

static long short_block(void)
{
	for (long i = 0; i < rounds; i++)
		wrong += subject_short(i) != i + 0x31;
	return rounds;
}

static long optional_lock(void)
{
	for (long i = 0; i < rounds; i++)
		subject_locks(i % 3 == 0);
	return rounds;
}

static long in_a_sandbox(void)
{
	struct sock_filter no_mmap[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	wrong += prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, no_mmap });
	return short_block();
}

static void *flip_trap_action(void *unused)
{
	for (; !signals; sched_yield())
		wrong += signal(SIGTRAP, SIG_IGN) != SIG_DFL || signal(SIGTRAP, SIG_DFL) != SIG_IGN;
	return NULL;
}

/* Seven in eight of these calls trap. */
static long while_traps_are_ignored(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, flip_trap_action, NULL);
	into_the_middle();
	signals++;
	pthread_join(thread, NULL);
	return rounds;
}

/* Each of these comes after some rounds, which are counted, and says whether it worked. */
static long rewriting(void)
{
	short_block();
	char *page = (char *)subject_slide - (uintptr_t)subject_slide % PAGE;
	mprotect(page, 2UL * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
	memcpy((void *)subject_short, "\x48\x89\xf8\xc3", 4); /* mov rax, rdi; ret */
	return subject_short(1);
}

static long traced_by_itself(void)
{
	short_block();
	if (fork() == 0)
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
	int status;
	return wait(&status) > 0 && status == 0;
}

/* Few machines have one, so it asks for none of its features. */
static long with_a_shadow_stack(void)
{
	short_block();
	long result = SYS_arch_prctl;
	__asm__ volatile("syscall" : "+a"(result) : "D"(0x5001), "S"(0) : "rcx", "r11");
	return *(volatile const uint8_t *)subject_short == 0xe8;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		long (*run)(void);
	} scenes[] = {
		{ "signals", under_signals },
		{ "threads", in_threads },
		{ "processes", in_processes },
		{ "middle", into_the_middle },
		{ "stackless", without_a_stack },
		{ "short", short_block },
		{ "sandbox", in_a_sandbox },
		{ "lock", optional_lock },
		{ "ignored", while_traps_are_ignored },
		{ "rewriting", rewriting },
		{ "traced", traced_by_itself },
		{ "shadow", with_a_shadow_stack },
	};
	alarm(LIFETIME_SECONDS);
	rounds = atol(argv[2]);
	wrong += !restartable(0);
	for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
		if (strcmp(scenes[i].name, argv[1]) == 0)
			printf("%ld\n", scenes[i].run());
	return wrong != 0;
}
