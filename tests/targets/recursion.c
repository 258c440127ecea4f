/* The same time at depths of 1, 5 and 500, and in two functions that call each other. */
#include "phases.h"

#define RECURSES(name, next)                                                                       \
	NOINLINE static void name(int depth)                                                       \
	{                                                                                          \
		if (depth > 1)                                                                     \
			next(depth - 1);                                                           \
		else                                                                               \
			spin_for(0.03);                                                            \
		KEEP_FRAME();                                                                      \
	}

static void pong(int depth);
RECURSES(shallow, shallow)
RECURSES(middling, middling)
RECURSES(deep, deep)
RECURSES(ping, pong)
RECURSES(pong, ping)

int main(void)
{
	begin_phases();
	for (int round = 0; round < 32; round++) {
		shallow(1);
		end_phase("shallow");
		middling(5);
		end_phase("middling");
		deep(500);
		end_phase("deep");
		ping(40);
		end_phase("ping");
	}
	print_phases();
	return 0;
}
