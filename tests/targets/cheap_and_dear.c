/* One caller calls a function a thousand times cheaply, another once dearly. */
#include "phases.h"

NOINLINE static void shared(long steps)
{
	for (volatile long i = 0; i < steps; i++)
		;
}

NOINLINE static void often(void)
{
	for (int i = 0; i < 1000; i++)
		shared(500);
}

NOINLINE static void once(void)
{
	shared(10000000);
	KEEP_FRAME();
}

int main(void)
{
	begin_phases();
	for (double end = seconds_now() + 1; seconds_now() < end;) {
		often();
		end_phase("often");
		once();
		end_phase("once");
	}
	print_phases();
	return 0;
}
