/* Waits in a function that has lost its argument, so only its caller's record could tell it. */
#include <string.h>

#include "target.h"

#define APART static __attribute__((noipa))

APART void wait_here(void)
{
	ready();
	getchar();
}

APART void leaf(int lost)
{
	wait_here();
	KEEP_FRAME();
}

APART void jumps_on(int number)
{
	leaf(number + 1);
}

APART void pong(int lost);

APART void ping(int lost)
{
	if (lost > 0) {
		pong(lost - 1);
		return;
	}
	wait_here();
	KEEP_FRAME();
}

APART void pong(int lost)
{
	ping(lost);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "direct"))
		leaf(41);
	else if (!strcmp(argv[1], "jump"))
		jumps_on(42);
	else
		ping(3);
	return 0;
}
