/* alternating PHASE_SECONDS ROUNDS: two equal phases in turn, on absolute deadlines. */
#include "phases.h"

NOINLINE static void first(double deadline)
{
	spin_until(deadline);
	end_phase("first");
	KEEP_FRAME();
}

NOINLINE static void second(double deadline)
{
	spin_until(deadline);
	end_phase("second");
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	double length = argc > 1 ? atof(argv[1]) : 0.005;
	ready();
	begin_phases();
	double deadline = seconds_now();
	for (int left = argc > 2 ? atoi(argv[2]) : 5000; left > 0; left--) {
		first(deadline += length);
		second(deadline += length);
	}
	print_phases();
	return 0;
}
