/* Workloads that are hard to sample: hard_work NAME SECONDS. Each prints the share of the time that
 * its function `measured` took, by its own clock. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../targets/target.h"

#define US 1e-6

/* Shared with children. */
static struct {
	_Atomic long measured_ns, other_threads_ns, queued_ns;
} * spent;
static double began, seconds;

static bool goes_on(void)
{
	return seconds_now() < began + seconds;
}

static void add(_Atomic long *total, double since)
{
	*total += (long)((seconds_now() - since) * 1e9);
}

NOINLINE void measured(void (*work)(double), double amount)
{
	double start = seconds_now();
	work(amount);
	add(&spent->measured_ns, start);
}

NOINLINE void spin(double time)
{
	spin_for(time);
}

static void nap(double time)
{
	usleep((useconds_t)(time / US));
}

static void pin_to_first_cpu(void)
{
	cpu_set_t cpus;
	sched_getaffinity(0, sizeof cpus, &cpus);
	int first = 0;
	while (!CPU_ISSET(first, &cpus))
		first++;
	CPU_ZERO(&cpus);
	CPU_SET(first, &cpus);
	sched_setaffinity(0, sizeof cpus, &cpus);
}

static void quiet(void)
{
	while (goes_on()) {
		measured(spin, 3000 * US);
		spin(4000 * US);
		nap(2000 * US);
	}
}

static void bursts(void)
{
	for (; goes_on(); nap(15000 * US)) {
		measured(spin, 1000 * US);
		spin(6000 * US);
	}
}

static void *live_briefly(void *unused)
{
	measured(spin, 500 * US);
	return NULL;
}

static void short_threads(void)
{
	for (pthread_t thread; goes_on(); pthread_join(thread, NULL)) {
		spin(500 * US);
		pthread_create(&thread, NULL, live_briefly, NULL);
	}
}

static void short_children(void)
{
	for (; goes_on(); wait(NULL)) {
		spin(1000 * US);
		if (fork() == 0) {
			spent->measured_ns += 0; /* its page fault is no part of the work */
			measured(spin, 1000 * US);
			_exit(0);
		}
	}
}

static void count_up(double count)
{
	for (volatile long i = 0; i < (long)count; i++)
		;
}

static void read_zeros(double count)
{
	static char buffer[1 << 20];
	static FILE *zeros;
	zeros = zeros ?: fopen("/dev/zero", "r");
	for (long i = 0; i < (long)count; i++)
		if (read(fileno(zeros), buffer, sizeof buffer) < 0)
			exit(1);
}

/* These five are to share their CPU with another program. */
static void queues(void)
{
	for (pin_to_first_cpu(); goes_on(); count_up(300000))
		measured(read_zeros, 10);
}

static void give_way(double unused)
{
	sched_yield();
}

static void yields(void)
{
	for (pin_to_first_cpu(); goes_on(); spin(700 * US))
		measured(give_way, 0);
}

static void yields_later(void)
{
	pin_to_first_cpu();
	spin(seconds / 3);
	yields();
}

static void yields_and_naps(void)
{
	for (pin_to_first_cpu(); goes_on(); nap(2000 * US))
		for (int i = 0; i < 4; i++, spin(700 * US))
			measured(give_way, 0);
}

static void wakes_and_queues(void)
{
	for (pin_to_first_cpu(); goes_on(); nap(1000 * US))
		measured(spin, 1000 * US);
}

static void *await_work(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
	for (pthread_mutex_lock(&mutex);;)
		pthread_cond_wait(&work, &mutex);
}

static void start_threads(pthread_t *threads, int count, void *(*function)(void *))
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], &small, function, NULL);
}

/* Hundreds of new threads can queue for a CPU at once, which is time like any other. */
static void add_time_of_other_threads(void)
{
	glob_t files;
	glob("/proc/self/task/*", 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char path[PATH_MAX], text[128] = "", *rest;
		snprintf(path, sizeof path, "%s/schedstat", files.gl_pathv[i]);
		int fd = open(path, O_RDONLY);
		if (read(fd, text, sizeof text - 1) > 0 &&
		    strtol(strrchr(files.gl_pathv[i], '/') + 1, NULL, 10) != getpid()) {
			long run_ns = strtol(text, &rest, 10), queued_ns = strtol(rest, NULL, 10);
			spent->other_threads_ns += run_ns + queued_ns;
			spent->queued_ns += queued_ns;
		}
		close(fd);
	}
	globfree(&files);
}

static void start_threads_halfway(void (*pass)(double), int count, void *(*function)(void *))
{
	pthread_t threads[count];
	measured(pass, seconds / 2);
	start_threads(threads, count, function);
	pass(seconds / 2);
	add_time_of_other_threads();
	add(&spent->other_threads_ns, began);
}

static void idle_threads_later(void)
{
	start_threads_halfway(spin, 3000, await_work);
}

static void *warm_up(void *unused)
{
	count_up(500000);
	return await_work(NULL);
}

static void pool_starts(void)
{
	pin_to_first_cpu();
	start_threads_halfway(nap, 100, warm_up);
}

static void *stay_busy(void *unused)
{
	double start = seconds_now();
	for (; goes_on(); count_up(2000000))
		measured(count_up, 1000000);
	add(&spent->other_threads_ns, start);
	return NULL;
}

static void busy_threads(void)
{
	pthread_t threads[50];
	start_threads(threads, sizeof threads / sizeof *threads, stay_busy);
	for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
		pthread_join(threads[i], NULL);
}

/* No signal ends this call, and it takes memory only for page tables. */
static void map_pages(double gigabytes)
{
	size_t size = (size_t)(gigabytes * (1 << 30));
	munmap(mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
	       size);
}

static void long_call(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	spin(seconds / 4);
	measured(map_pages, 16 * seconds);
	spin(seconds / 4);
}

static void daemon_child(void)
{
	spin(seconds / 4);
	if (fork() == 0) {
		if (fork() == 0 && setsid() > 0)
			measured(spin, seconds / 2);
		_exit(0);
	}
	wait(NULL);
	nap(seconds * 3 / 4);
	/* The daemon's time comes on top of this thread's. */
	spent->other_threads_ns = spent->measured_ns;
	add(&spent->other_threads_ns, began);
}

static void real_time(void)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		exit(2);
	for (; goes_on(); nap(2000 * US))
		measured(spin, 2000 * US);
}

static void spins(void)
{
	spin(seconds);
}

static void *spin_throughout(void *unused)
{
	spins();
	return NULL;
}

/* Beside a busy program, it is woken long before it may run, like a thread under a CPU quota. */
static void wakes_in_vain(void)
{
	pin_to_first_cpu();
	sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
	for (; goes_on(); spin(200 * US)) {
		double woken = seconds_now() + 10000 * US;
		measured(nap, 10000 * US);
		add(&spent->queued_ns, woken);
	}
}

/* Under a quota, the time by which the naps run over is spent waiting for a CPU. */
static void naps_beside_work(void)
{
	pthread_t worker;
	pin_to_first_cpu(); /* another CPU could keep some of the quota for the napper */
	start_threads(&worker, 1, spin_throughout);
	for (ready(); goes_on(); spent->measured_ns -= 100000000)
		measured(nap, 0.1);
}

NOINLINE void spin_under_huge_frame(double time)
{
	char frame[3 << 20];
	memset(frame, 1, sizeof frame);
	__asm__ volatile("" : : "r"(frame) : "memory");
	spin(time);
	KEEP_FRAME();
}

static void dear_at_first(void)
{
	measured(spin_under_huge_frame, seconds / 5);
	spin(seconds * 4 / 5);
}

static void spin_in_handler(int number)
{
	measured(spin,
		 seconds / 10); /* NOLINT(bugprone-signal-handler): it interrupts only raise */
}

/* While in the handler, its frames lie on two stacks. */
static void leaves_other_stack(void)
{
	static char stack[1 << 16];
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = spin_in_handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	while (goes_on())
		read_zeros(1);
}

#define WORKLOAD(function)                                                                         \
	if (strcmp(argv[1], #function) == 0)                                                       \
	function()

int main(int argc, char **argv)
{
	alarm(LIFETIME_SECONDS);
	spent = mmap(NULL, sizeof *spent, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	seconds = strtod(argv[2], NULL);
	began = seconds_now();
	WORKLOAD(quiet);
	WORKLOAD(bursts);
	WORKLOAD(short_threads);
	WORKLOAD(short_children);
	WORKLOAD(queues);
	WORKLOAD(yields);
	WORKLOAD(yields_later);
	WORKLOAD(yields_and_naps);
	WORKLOAD(wakes_and_queues);
	WORKLOAD(idle_threads_later);
	WORKLOAD(pool_starts);
	WORKLOAD(busy_threads);
	WORKLOAD(long_call);
	WORKLOAD(daemon_child);
	WORKLOAD(real_time);
	WORKLOAD(spins);
	WORKLOAD(wakes_in_vain);
	WORKLOAD(naps_beside_work);
	WORKLOAD(dear_at_first);
	WORKLOAD(leaves_other_stack);
	double main_ns = (seconds_now() - began) * 1e9, measured_ns = (double)spent->measured_ns;
	fprintf(stderr, "{\"measured\": %f, \"of_main_thread\": %f, \"queued\": %f}\n",
		measured_ns / ((double)spent->other_threads_ns ?: main_ns), measured_ns / main_ns,
		(double)spent->queued_ns / 1e9);
	return 0;
}
