/* Return addresses that belong to another line, and to another function, than their calls. */
#include "target.h"

static volatile int spinning = 1;

NOINLINE void slow(void)
{
	while (spinning)
		;
}

NOINLINE void quick(void)
{
	KEEP_FRAME();
}

NOINLINE __attribute__((noreturn)) void never_returns(void)
{
	slow(); /* SLOW_CALL */
	quick();
	exit(0);
}

NOINLINE void ends_with_a_call(void)
{
	never_returns(); /* LAST_CALL */
}

NOINLINE void neighbour(void)
{
	KEEP_FRAME();
}

int main(void)
{
	ready();
	neighbour();
	ends_with_a_call();
}
