/* GCC splits the early exit from the rest of a function, finds no caller to inline it into, and
 * joins the two again. */
#include "target.h"

static volatile int spinning = 1, sink;

void rejoined(int rounds)
{
	if (!rounds)
		return;
	while (spinning) /* SPINS */
		;
	printf("%d %d\n", sink, rounds);
	printf("%d %d\n", rounds, sink);
	printf("%d %d\n", sink, sink);
}

int main(int argc, char **argv)
{
	void (*volatile call)(int) = rejoined;
	ready();
	call(argc); /* CALLS */
	return 0;
}
