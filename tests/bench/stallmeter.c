/*
 * stallmeter: a target that measures, from the inside, how long a profiler stops it.
 *
 *   cc -D_GNU_SOURCE -O2 -g -pthread stallmeter.c -o stallmeter
 *   stallmeter DEPTH IDLE_THREADS [syscalls]
 *
 * The main thread reads the clock in a loop, DEPTH calls deep. A jump in the clock that
 * comes with a voluntary context switch is a stop: the loop never blocks by itself, and
 * being preempted counts as involuntary. That keeps the figure usable on a busy machine,
 * and the same for every tool.
 * With a third argument the loop also makes system calls.
 *
 * Prints "ready" once it spins. SIGUSR1 forgets what was seen so far. SIGTERM, or two
 * minutes, ends it with one line of JSON. "idle_wakeups" counts the times that the idle
 * threads, which nothing here ever wakes, were made to run. "other_lost_us" adds up the
 * jumps that were not stops (interrupts, preemption): compare it with a run left alone.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MAX_STOPS = 1 << 20, MIN_GAP_NS = 2000, LIFETIME_S = 120 };

static volatile sig_atomic_t finished, forget;
static uint64_t stops[MAX_STOPS];
static size_t stop_count;
static uint64_t other_lost_ns;
static long idle_baseline;
static int makes_syscalls;

static uint64_t now_ns(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return (uint64_t)t.tv_sec * 1000000000u + (uint64_t)t.tv_nsec;
}

static long voluntary_switches(int who)
{
	struct rusage usage;
	getrusage(who, &usage);
	return usage.ru_nvcsw;
}

static long idle_switches(void)
{
	return voluntary_switches(RUSAGE_SELF) - voluntary_switches(RUSAGE_THREAD);
}

static void on_signal(int signo)
{
	if (signo == SIGUSR1)
		forget = 1;
	else
		finished = 1;
}

__attribute__((noinline)) static int spin(void)
{
	idle_baseline = idle_switches();
	puts("ready");
	fflush(stdout);
	long switches = voluntary_switches(RUSAGE_THREAD);
	for (uint64_t last = now_ns(); !finished;) {
		if (makes_syscalls)
			getppid();
		uint64_t now = now_ns();
		if (now - last > MIN_GAP_NS) {
			long seen = voluntary_switches(RUSAGE_THREAD);
			if (seen == switches)
				other_lost_ns += now - last;
			else if (stop_count < MAX_STOPS)
				stops[stop_count++] = now - last;
			switches = seen;
			now = now_ns();
		}
		if (forget) {
			forget = 0;
			stop_count = other_lost_ns = 0;
			idle_baseline = idle_switches();
		}
		last = now;
	}
	return 0;
}

/* Four functions with frames of different sizes take turns, as in a real call chain. */
#define LEVEL(name, next, bytes)                                                                   \
	__attribute__((noinline)) static int name(int depth)                                       \
	{                                                                                          \
		volatile char frame[bytes];                                                        \
		frame[0] = (char)depth;                                                            \
		return (depth > 1 ? next(depth - 1) : spin()) + frame[0];                          \
	}
static int level_a(int depth);
LEVEL(level_d, level_a, 400)
LEVEL(level_c, level_d, 24)
LEVEL(level_b, level_c, 160)
LEVEL(level_a, level_b, 56)

static void *idle(void *unused)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&lock);
	for (;;)
		pthread_cond_wait(&never, &lock);
	return unused;
}

static int ascending(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
	return (x > y) - (x < y);
}

static double quantile_us(double q)
{
	return stop_count ? (double)stops[(size_t)(q * (double)(stop_count - 1))] / 1e3 : 0;
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: stallmeter DEPTH IDLE_THREADS [syscalls]\n", stderr);
		return 2;
	}
	makes_syscalls = argc > 3;
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	pthread_attr_t small_stack;
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 128 << 10);
	for (int i = atoi(argv[2]); i > 0; i--) {
		pthread_t thread;
		if (pthread_create(&thread, &small_stack, idle, NULL)) {
			fputs("stallmeter: cannot start that many threads\n", stderr);
			return 1;
		}
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	usleep(200000); /* the idle threads settle */

	signal(SIGUSR1, on_signal);
	signal(SIGTERM, on_signal);
	signal(SIGALRM, on_signal);
	alarm(LIFETIME_S);
	level_a(atoi(argv[1]));

	long idle_wakeups = idle_switches() - idle_baseline;
	uint64_t total = 0;
	for (size_t i = 0; i < stop_count; i++)
		total += stops[i];
	qsort(stops, stop_count, sizeof *stops, ascending);
	printf("{\"stops\": %zu, \"median_us\": %.1f, \"p99_us\": %.1f, \"max_us\": %.1f, "
	       "\"total_us\": %.1f, \"other_lost_us\": %.1f, \"idle_wakeups\": %ld}\n",
	       stop_count, quantile_us(0.5), quantile_us(0.99), quantile_us(1), (double)total / 1e3,
	       (double)other_lost_ns / 1e3, idle_wakeups);
	return 0;
}
