/* main -> mid -> leaf, with an inlined loop in leaf. Spins for argv[1] seconds, or its lifetime. */
#include "target.h"

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void inlined_loop(void)
{
	/* clang-format off */
	for (unsigned long i = 0; i < 1000000; i++) sink += i; /* LOOP */
	/* clang-format on */
}

NOINLINE void leaf(void)
{
	inlined_loop(); /* CALLS_LOOP */
	KEEP_FRAME();
}

NOINLINE void mid(void)
{
	leaf(); /* CALLS_LEAF */
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : LIFETIME_SECONDS;
	double deadline = seconds_now() + seconds;
	ready();
	/* Seldom at the clock: a thread that loses its CPU there is rightly seen there for long. */
	while (seconds_now() < deadline)
		for (volatile int i = 0; i < (seconds < 1 ? 1 : 40); i++)
			mid(); /* CALLS_MID */
	return 0;
}
