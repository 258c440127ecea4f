/* Computes for the given seconds, then sleeps for as long. With no argument it only computes. */
#include "target.h"

static inline __attribute__((always_inline)) void inlined_step(double seconds)
{
	spin_for(seconds); /* STEP */
}

NOINLINE static void compute(double seconds)
{
	inlined_step(seconds); /* INLINES */
}

NOINLINE static void rest(double seconds)
{
	usleep((useconds_t)(seconds * 1e6));
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : LIFETIME_SECONDS;
	ready();
	compute(seconds); /* COMPUTES */
	rest(seconds);
	return 0;
}
