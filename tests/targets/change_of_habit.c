/* Computes, makes system calls, computes, and takes page faults. Prints the share of the second and
 * the fourth phase that was spent outside `burn`, which is mostly the calls and the faults. */
#include <stdint.h>
#include <sys/mman.h>

#include "assembly.h"
#include "target.h"

enum { BURN_TICKS = 20000, PAGES = 250000, PAGE_BYTES = 4096 };
#define PHASE_SECONDS 1.5

/* Returns how long it took. */
NOINLINE static uint64_t burn(void)
{
	uint64_t began = read_cycles(), now = began;
	while (now < began + BURN_TICKS)
		now = read_cycles();
	return now - began;
}

/* A page of NULL makes a system call in place of a fault. */
static inline __attribute__((always_inline)) double share_outside_burn(volatile char *page)
{
	uint64_t began = read_cycles(), burnt = 0;
	double end = seconds_now() + PHASE_SECONDS;
	for (int i = 0; i < PAGES && seconds_now() < end; i++) {
		burnt += burn();
		if (page)
			(void)page[(long)i * PAGE_BYTES];
		else
			getppid();
	}
	return 1 - (double)burnt / (double)(read_cycles() - began);
}

NOINLINE static double calling(void)
{
	return share_outside_burn(NULL);
}

NOINLINE static double faulting(void)
{
	size_t size = (size_t)PAGES * PAGE_BYTES;
	char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(pages, size, MADV_NOHUGEPAGE);
	return share_outside_burn(pages);
}

int main(void)
{
	spin_for(0.2);
	double in_calls = calling();
	spin_for(0.6);
	printf("{\"calling\": %.3f, \"faulting\": %.3f}\n", in_calls, faulting());
	return 0;
}
