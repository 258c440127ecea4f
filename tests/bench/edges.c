/* Prints what one pass of an edge costs, in microseconds. With "bare", it puts perf breakpoints on
 * its own edges, which record the least that a window needs into a ring that nobody reads. */
#ifdef GUARDED
#define _SDT_HAS_SEMAPHORES 1
#endif
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { PAIRS = 50000, RING_PAGES = 16 };

#ifdef GUARDED
__attribute__((section(".probes"), used)) volatile unsigned short edges_begin_semaphore,
	edges_end_semaphore;
#define PROBE(name)                                                                                \
	if (edges_##name##_semaphore)                                                              \
	DTRACE_PROBE(edges, name)
#else
#define PROBE(name) DTRACE_PROBE(edges, name)
#endif

__attribute__((noinline)) static void begin(void)
{
	PROBE(begin);
}

__attribute__((noinline)) static void end(void)
{
	PROBE(end);
}

static void break_at(void (*function)(void))
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_BREAKPOINT,
					      .size = sizeof attributes,
					      .sample_period = 1,
					      .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
					      .exclude_kernel = 1,
					      .bp_type = HW_BREAKPOINT_X,
					      .bp_addr = (unsigned long)function,
					      .bp_len = sizeof(long) };
	int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
	if (mmap(NULL, (1 + RING_PAGES) * getpagesize(), PROT_READ, MAP_SHARED, fd, 0) ==
	    MAP_FAILED) {
		perror("perf breakpoint");
		exit(1);
	}
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "bare")) {
		break_at(begin);
		break_at(end);
	}
	struct timespec from, to;
	clock_gettime(CLOCK_MONOTONIC, &from);
	for (int i = 0; i < PAIRS; i++) {
		begin();
		end();
	}
	clock_gettime(CLOCK_MONOTONIC, &to);
	double microseconds =
		(double)(to.tv_sec - from.tv_sec) * 1e6 + (double)(to.tv_nsec - from.tv_nsec) / 1e3;
	fprintf(stderr, "%f\n", microseconds / (2 * PAIRS));
	return 0;
}
