/* count_hazards LEDGER HAZARD: calls work() while something gets in its way. Two instructions in
 * the middle of work's one block keep their own counts, in a file that outlives the program. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "target.h"

#define CHECK(condition)                                                                           \
	((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), _exit(99)))

#ifdef STEPPED /* a branch that is never taken, to a byte that is no instruction */
#define PROLOGUE "test %rdi, %rdi\njnz 1f\n.byte 0x06\n1:"
#define DELAY_BYTES 2
#else
#define PROLOGUE
#define DELAY_BYTES (1 << 18)
#endif

enum { PAGE = 4096, THREADS = 4 };

/* Between its two counts it reads `probe`, and sets `delay` bytes of `scratch`, which is slow. */
void work(long *ledger, const char *probe, char *scratch, long delay);
void faulty(void);
extern const char work_probe[], work_end[];
__asm__(".text\n.globl work\n.type work, @function\n"
	"work: nop\n" PROLOGUE "	mov %rdi, %r8\n"
	"	lock incq (%r8)\n"
	"work_probe: movb (%rsi), %al\n"
	"	mov %rdx, %rdi\n"
	"	rep stosb\n"
	"	lock incq 8(%r8)\n"
	"	ret\n"
	"work_end: .size work, . - work\n"
	".globl faulty\n.type faulty, @function\n"
	"faulty: ud2\n"
	"	int3\n"
	"	ret\n"
	".size faulty, . - faulty\n");

static long *ledger;
static char **arguments, *guarded, scratch[DELAY_BYTES];
static sigjmp_buf escape;
static atomic_int signals, should_end;

static void work_times(int times)
{
	while (times--)
		work(ledger, "", scratch, 0);
}

static void work_slowly(void)
{
	work(ledger, "", scratch, sizeof scratch);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO };
	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
}

static greg_t *pc_in(void *context)
{
	return &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

static void wait_for_children(void)
{
	for (int status; wait(&status) > 0;)
		CHECK(status == 0);
}

static void in_threads(void *(*body)(void *), int joins)
{
	pthread_t started[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&started[i], NULL, body, NULL);
	for (int i = 0; joins && i < THREADS; i++)
		pthread_join(started[i], NULL);
}

static void *work_a_while(void *unused)
{
	work_times(100);
	return NULL;
}

static void *work_until_told(void *unused)
{
	while (!should_end)
		work_slowly();
	return NULL;
}

static void threads(void)
{
	in_threads(work_a_while, 1);
}

static void work_in_handler(int number, siginfo_t *info, void *context)
{
	signals++;
	work_times(1);
}

static void jump_out(int number, siginfo_t *info, void *context)
{
	signals++;
	siglongjmp(escape, 1);
}

static void work_under_timer(void (*handler)(int, siginfo_t *, void *))
{
	handle(SIGALRM, handler);
	sigsetjmp(escape, 1);
	while (signals < 100) {
		int before = signals;
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 500 + 7 * before } },
			  NULL);
		while (signals == before)
			work_slowly();
	}
}

static void timer_returns(void)
{
	work_under_timer(work_in_handler);
}

static void timer_jumps(void)
{
	work_under_timer(jump_out);
}

static void unguard(int number, siginfo_t *info, void *context)
{
	CHECK(*pc_in(context) == (greg_t)work_probe && info->si_addr == guarded);
	mprotect(guarded, PAGE, PROT_READ);
}

static void fault_returns(void)
{
	handle(SIGSEGV, unguard);
	for (int i = 0; i < 20; i++) {
		mprotect(guarded, PAGE, PROT_NONE);
		work(ledger, guarded, scratch, 0);
	}
}

static void fault_jumps(void)
{
	handle(SIGSEGV, jump_out);
	sigsetjmp(escape, 1);
	work_times(1);
	if (signals < 20)
		work(ledger, guarded, scratch, 0);
}

static void fault_kills(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	work_times(5);
	work(ledger, guarded, scratch, 0);
}

static void skip_ud2(int number, siginfo_t *info, void *context)
{
	CHECK(*pc_in(context) == (greg_t)faulty && info->si_addr == (void *)faulty);
	*pc_in(context) += 2;
}

static void own_traps(void)
{
	handle(SIGILL, skip_ud2);
	handle(SIGTRAP, work_in_handler);
	for (int i = 0; i < 10; i++) {
		faulty();
		raise(SIGTRAP);
	}
	CHECK(signals == 20);
}

static int trap_is_in(int (*get)(sigset_t *))
{
	sigset_t set;
	get(&set);
	return sigismember(&set, SIGTRAP);
}

static int get_mask(sigset_t *set)
{
	return sigprocmask(SIG_BLOCK, NULL, set);
}

static void mask_trap(int how)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGTRAP);
	sigprocmask(how, &set, NULL);
}

static void trap_blocked(void)
{
	handle(SIGTRAP, work_in_handler);
	mask_trap(SIG_BLOCK);
	work_times(3);
	CHECK(trap_is_in(get_mask));
	raise(SIGTRAP);
	work_times(3);
	CHECK(signals == 0 && trap_is_in(sigpending));
	mask_trap(SIG_UNBLOCK);
	work_times(3);
	struct sigaction action;
	sigaction(SIGTRAP, NULL, &action);
	CHECK(signals == 1 && !trap_is_in(get_mask) && action.sa_sigaction == work_in_handler);
}

static void trap_blocked_elsewhere(void)
{
	handle(SIGTRAP, work_in_handler);
	mask_trap(SIG_BLOCK);
	in_threads(work_until_told, 0);
	mask_trap(SIG_UNBLOCK);
	for (int i = 0; i < 50; i++)
		raise(SIGTRAP);
	CHECK(signals == 50);
}

static void trap_ignored(void)
{
	signal(SIGTRAP, SIG_IGN);
	work_times(3);
	raise(SIGTRAP);
	CHECK(signal(SIGTRAP, SIG_IGN) == SIG_IGN);
}

static void *fork_and_work(void *unused)
{
	for (int i = 0; i < 3; i++) {
		pid_t child = fork();
		work_times(10);
		if (child == 0)
			_exit(0);
	}
	return NULL;
}

static void forks(void)
{
	in_threads(fork_and_work, 1);
	wait_for_children();
}

static void orphan(void)
{
	if (fork() == 0) {
		usleep(100000);
		work_times(7);
	}
}

static void spawns(void)
{
	pid_t child;
	work_times(1);
	arguments[2] = "threads";
	CHECK(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (vfork() == 0) {
		work_times(2);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	wait_for_children();
}

static void exit_meanwhile(void)
{
	in_threads(work_until_told, 0);
	while (*(volatile long *)ledger < 200)
		usleep(1000);
}

static void *exec_soon(void *unused)
{
	exit_meanwhile();
	arguments[2] = "threads";
	execv(arguments[0], arguments);
	abort();
}

static void exec_meanwhile(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, exec_soon, NULL);
	work_until_told(NULL);
}

static void *exec_at_once(void *unused)
{
	while (*(volatile long *)ledger < 10)
		usleep(1000);
	execl("/bin/true", "true", NULL);
	abort();
}

static void exec_beside_main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, exec_at_once, NULL);
	for (;;)
		work_times(1);
}

static void killed(void)
{
	exit_meanwhile();
	raise(SIGKILL);
}

static void main_exits_first(void)
{
	in_threads(work_a_while, 0);
	pthread_exit(NULL);
}

static void job_control(void)
{
	int status;
	pid_t child = fork();
	if (child == 0) {
		threads();
		raise(SIGSTOP);
		threads();
		return;
	}
	CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	long before = *(volatile long *)ledger;
	usleep(20000);
	CHECK(before == *(volatile long *)ledger);
	kill(child, SIGCONT);
	wait_for_children();
}

/* A child's SIGCHLD, which is ignored, reaches a process only because it is traced. */
static void undisturbed(void)
{
	cpu_set_t before, after;
	sched_getaffinity(0, sizeof before, &before);
	work_times(300);
	if (fork() == 0) {
		sched_getaffinity(0, sizeof after, &after);
		usleep(20000);
		_exit(!CPU_EQUAL(&before, &after));
	}
	work_times(300);
	sched_getaffinity(0, sizeof after, &after);
	CHECK(CPU_EQUAL(&before, &after));
	CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, 200) == 0);
	wait_for_children();
}

/* Works in two processes until its standard input closes, and then looks for what was left. */
static void lives_on(void)
{
	handle(SIGTRAP, work_in_handler);
	signal(SIGINT, SIG_IGN);
	mask_trap(SIG_BLOCK);
	prctl(PR_SET_DUMPABLE,
	      0); /* which puts the child's memory out of an ordinary user's reach */
	pid_t child = fork();
	exit_meanwhile();
	if (child)
		ready();
	while (getchar() != EOF)
		;
	CHECK(!memchr((void *)work, 0xcc, work_end - (char *)work));
	mask_trap(SIG_UNBLOCK);
	raise(SIGTRAP);
	wait_for_children();
	if (child)
		printf("whole %d\n", signals);
}

int main(int argc, char **argv)
{
#define HAZARD(name)                                                                               \
	{                                                                                          \
#name, name                                                                        \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} hazards[] = {
		HAZARD(threads),	  HAZARD(timer_returns),  HAZARD(timer_jumps),
		HAZARD(fault_returns),	  HAZARD(fault_jumps),	  HAZARD(fault_kills),
		HAZARD(own_traps),	  HAZARD(trap_blocked),	  HAZARD(trap_blocked_elsewhere),
		HAZARD(trap_ignored),	  HAZARD(forks),	  HAZARD(orphan),
		HAZARD(spawns),		  HAZARD(exit_meanwhile), HAZARD(exec_meanwhile),
		HAZARD(exec_beside_main), HAZARD(killed),	  HAZARD(main_exits_first),
		HAZARD(job_control),	  HAZARD(undisturbed),	  HAZARD(lives_on),
	};
	alarm(LIFETIME_SECONDS);
	arguments = argv;
	int fd = open(argv[1], O_RDWR | O_CREAT, 0666);
	CHECK(ftruncate(fd, 2 * sizeof *ledger) == 0);
	ledger = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	guarded = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < sizeof hazards / sizeof *hazards; i++)
		if (strcmp(hazards[i].name, argv[2]) == 0) {
			hazards[i].run();
			return 0;
		}
	return 2;
}
