/* huge_frame SECONDS: two equal phases under 3 MiB of stack, which takes long to copy. */
#include <string.h>

#include "target.h"

NOINLINE static void first(double seconds)
{
	spin_for(seconds);
	KEEP_FRAME();
}

NOINLINE static void second(double seconds)
{
	spin_for(seconds + 1e-9);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	char frame[3 << 20];
	memset(frame, argc, sizeof frame);
	__asm__ volatile("" : : "r"(frame) : "memory");
	first(atof(argv[argc - 1]) / 2);
	second(atof(argv[argc - 1]) / 2);
	return 0;
}
