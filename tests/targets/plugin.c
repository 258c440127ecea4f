/* A library whose work is done in a function that -DNAME names. Builds with names of one length
 * have the same layout. */
#include "target.h"

#ifndef NAME
#define NAME old_build
#endif

NOINLINE void NAME(double seconds)
{
	spin_for(seconds); /* SPINS */
	KEEP_FRAME();
}

void work(double seconds)
{
	NAME(seconds);
	KEEP_FRAME();
}
