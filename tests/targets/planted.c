/* Two calls of one function, a sleep and a deep recursion, each with a share of its own. */
#include "phases.h"

NOINLINE static void work(double seconds)
{
	spin_for(seconds);
}

NOINLINE static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		work(0.02);
	KEEP_FRAME();
}

int main(void)
{
	begin_phases();
	for (int round = 0; round < 15; round++) {
		work(0.04); /* FIRST */
		end_phase("FIRST");
		work(0.01); /* SECOND */
		end_phase("SECOND");
		usleep(30000); /* SLEEPS */
		end_phase("SLEEPS");
		descend(300); /* RECURSES */
		end_phase("RECURSES");
	}
	print_phases();
	return 0;
}
