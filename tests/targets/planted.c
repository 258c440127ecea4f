/* Two calls of one function, a sleep and a deep recursion, each with a share of its own. */
#include "phases.h"

NOINLINE static void work(long units)
{
	for (volatile long i = 0; i < units * 4000000; i++)
		;
}

NOINLINE static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		work(2);
	KEEP_FRAME();
}

int main(void)
{
	begin_phases();
	for (double end = seconds_now() + 16; seconds_now() < end;) {
		work(4); /* FIRST */
		end_phase("FIRST");
		work(1); /* SECOND */
		end_phase("SECOND");
		usleep(30000); /* SLEEPS */
		end_phase("SLEEPS");
		descend(300); /* RECURSES */
		end_phase("RECURSES");
	}
	print_phases();
	return 0;
}
