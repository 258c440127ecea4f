/* Spends its time on known lines. With -DOTHER it is a second file, with a `twin` of its own. */
#include "target.h"

static volatile unsigned sink;

static inline __attribute__((always_inline)) void churn(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink = sink * 3 + 1; /* CHURNS */
}

static NOINLINE void twin(void)
{
	churn(300000);
}

#ifdef OTHER

void (*other_twin)(void) = twin;

#else

extern void (*other_twin)(void);

NOINLINE void hot(int depth)
{
	if (depth)
		hot(depth - 1); /* RECURSES */
	churn(300000); /* INLINES */
	twin(); /* CALLS */
	other_twin(); /* CALLS OTHER */
	sink = 0; /* ENDS */
}

int main(void)
{
	for (double deadline = seconds_now() + 0.6; seconds_now() < deadline;)
		hot(3);
	return 0;
}

#endif
