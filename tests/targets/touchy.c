/* touchy SCENE SECONDS: programs that mind being traced, or being left stopped. Each prints JSON.
 */
#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "seccomp.h"
#include "target.h"

static double end;
static char **arguments;
static _Atomic long rounds, failures;

static void count(bool is_right)
{
	rounds++;
	failures += !is_right;
}

static NOINLINE void computing(double seconds)
{
	spin_for(seconds);
}

static pthread_t start(void *(*run)(void *))
{
	pthread_t thread;
	pthread_create(&thread, NULL, run, NULL);
	return thread;
}

/* As an allow-list that was written from a trace would be. */
static void forbid_restart(void)
{
	filter_call(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
}

static void naps_in_sandbox(void)
{
	for (forbid_restart(); seconds_now() < end;) {
		computing(0.0001 * STRETCH);
		count(usleep(50) == 0);
	}
}

/* Only a pause shows who called this. */
static NOINLINE void wait_in_variable_frame(int size, struct pollfd *awaited, int timeout_ms)
{
	volatile char *scratch = alloca(size);
	scratch[0] = 0;
	double began = seconds_now();
	int result = poll(awaited, 1, timeout_ms);
	count(timeout_ms < 0 ? result == 1
			     : result == 0 && seconds_now() - began >= timeout_ms / 1e3);
	scratch[0] = 1;
}
static void (*volatile wait_by_pointer)(int, struct pollfd *, int) = wait_in_variable_frame;

static NOINLINE void waits_in_sandbox(void)
{
	int ends[2];
	if (pipe(ends))
		abort();
	forbid_restart();
	int half_ms = (int)((end - seconds_now()) * 500);
	wait_by_pointer(100, &(struct pollfd){ ends[0], POLLIN }, half_ms);
	if (fork() == 0)
		_exit(usleep(1000 * half_ms) || write(ends[1], "", 1) != 1);
	wait_by_pointer(100, &(struct pollfd){ ends[0], POLLIN }, -1);
	KEEP_FRAME();
}

static void *wait_in_epoll(void *unused)
{
	struct epoll_event event;
	for (int epoll = epoll_create1(0); seconds_now() < end;)
		count(epoll_wait(epoll, &event, 1, 50) == 0);
	return unused;
}

/* It has no handler, so none of its calls can ever fail with EINTR. */
static void beside_event_loop(void)
{
	pthread_t loop = start(wait_in_epoll);
	computing(end - seconds_now());
	pthread_join(loop, NULL);
}

static void has_children_that_exit(void)
{
	pthread_t loop = start(wait_in_epoll);
	while (seconds_now() < end) {
		for (int i = 1; i <= 10; i++)
			/* From glibc 2.41, fork blocks SIGCHLD, which itself fails the sibling's
			 * wait. */
			if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
				_exit(usleep(1000 * STRETCH * i));
		computing(0.012 * STRETCH);
		while (wait(NULL) > 0)
			;
	}
	pthread_join(loop, NULL);
}

/* A signal stops a thread that is traced. The next waits for the end of that stop, as nothing can
 * protect a sibling before one signal has been seen. It does not avoid any other pause. */
static void send_ignored_signals(pid_t pid)
{
	while (seconds_now() < end) {
		kill(pid, SIGWINCH);
		do
			usleep(1000);
		while (is_in_tracing_stop(pid) && seconds_now() < end);
		usleep(1000);
	}
}

/* The signals come from a process that is no child of its own, as a terminal's do. */
static void gets_ignored_signals(void)
{
	pid_t self = getpid();
	if (fork() == 0) {
		if (fork() == 0)
			send_ignored_signals(self);
		_exit(0);
	}
	wait(NULL);
	beside_event_loop();
}

/* Long arguments make an exec last. */
static void exec_slowly(const char *program, const char *first, const char *second,
			const char *third)
{
	static char filler[100000];
	memset(filler, 'x', sizeof filler - 1);
	execl(program, program, first, second, third, filler, filler, filler, filler, NULL);
	_exit(127);
}

/* The program is this one, and is given the user that it should find itself to be. */
static void runs_setuid_program(void)
{
	while (seconds_now() < end) {
		int status;
		if (fork() == 0) {
			computing(0.002 * STRETCH);
			exec_slowly(arguments[3], "is_user", "0", arguments[4]);
		}
		count(wait(&status) > 0 && status == 0);
	}
}

static void is_user(void)
{
	_exit(geteuid() != (uid_t)atoi(arguments[3]) || strlen(arguments[7]) != 99999 ||
	      arguments[8] || !getenv("PATH"));
}

/* Seconds for which this thread was neither running nor ready to. */
static double time_off(void)
{
	double run_ns = 0, runnable_ns = 0;
	struct timespec ran;
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ran);
	double now = seconds_now();
	if (!file || fscanf(file, "%lf %lf", &run_ns, &runnable_ns) != 2 || fclose(file))
		abort();
	return now - (double)ran.tv_sec - ((double)ran.tv_nsec + runnable_ns) / 1e9;
}

static void *exec_again(void *unused)
{
	char state[100];
	computing(0.004 * STRETCH);
	snprintf(state, sizeof state, "%f %f %ld %ld", end, time_off(), rounds, failures);
	exec_slowly(arguments[0], arguments[1], "0", state);
	return unused;
}

static void execs_from_a_thread(void)
{
	double before;
	long earlier[2];
	raise(SIGWINCH); /* any signal stops a thread that is still traced */
	if (arguments[3] &&
	    sscanf(arguments[3], "%lf %lf %ld %ld", &end, &before, earlier, earlier + 1) == 4) {
		rounds = earlier[0], failures = earlier[1];
		count(time_off() - before < 0.05);
	}
	if (seconds_now() < end)
		pthread_join(start(exec_again), NULL);
}

/* A failure is to be held for 0.15 s. */
static NOINLINE void calling_without_a_break(void)
{
	for (double off = time_off(), before; seconds_now() < end;) {
		computing(0.0001);
		before = off;
		count((off = time_off()) - before < 0.15);
	}
}

static void pin(int index)
{
	static cpu_set_t allowed;
	if (!CPU_COUNT(&allowed))
		sched_getaffinity(0, sizeof allowed, &allowed);
	cpu_set_t only = { 0 };
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && index-- == 0)
			CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof only, &only))
		exit(3);
}

static NOINLINE void *in_bursts(void *unused)
{
	pin(1);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		exit(3);
	for (; seconds_now() < end; usleep(20000))
		spin_for(0.3);
	return unused;
}

static void beside_real_time(void)
{
	pin(0);
	pthread_t thread = start(in_bursts);
	calling_without_a_break();
	pthread_join(thread, NULL);
}

static void *allocate(void *unused)
{
	static void *volatile kept[5000];
	computing(end - seconds_now());
	for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
		kept[i] = malloc(32);
	return unused;
}

static void *spin(void *unused)
{
	computing(LIFETIME_SECONDS);
	return unused;
}

static void exits_soon(void)
{
	allocate(NULL);
	exit(0);
}

static void exits_beside_a_thread(void)
{
	start(spin);
	exits_soon();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		SCENE(naps_in_sandbox),
		SCENE(waits_in_sandbox),
		SCENE(beside_event_loop),
		SCENE(has_children_that_exit),
		SCENE(gets_ignored_signals),
		SCENE(runs_setuid_program),
		SCENE(is_user),
		SCENE(execs_from_a_thread),
		SCENE(calling_without_a_break),
		SCENE(beside_real_time),
		SCENE(exits_soon),
		SCENE(exits_beside_a_thread),
	};
	alarm(LIFETIME_SECONDS);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	/* As the interpreter of a script, it is given that script's name first. */
	arguments = argv + (argv[1][0] == '/');
	end = seconds_now() + atof(arguments[2]);
	for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
		if (strcmp(scenes[i].name, arguments[1]) == 0)
			scenes[i].play();
	printf("{\"rounds\": %ld, \"failures\": %ld}\n", rounds, failures);
	return !rounds;
}
