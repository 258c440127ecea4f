/* fork_and_exec OTHER SECONDS: keeps starting children that work for a moment and then exec OTHER.
 * That is this program built with another name for WORK, and without arguments it only waits. */
#include <sys/wait.h>

#include "target.h"

#ifndef WORK
#define WORK work
#endif

enum { AT_ONCE = 4 };

NOINLINE static void WORK(double seconds)
{
	spin_for(seconds);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return usleep(3000);
	for (double end = seconds_now() + atof(argv[2]); seconds_now() < end;) {
		for (int i = 0; i < AT_ONCE; i++) {
			double seconds = drand48() * 300e-6;
			if (fork() == 0) {
				WORK(seconds);
				_exit(execl(argv[1], argv[1], NULL));
			}
		}
		while (wait(NULL) > 0)
			;
	}
	return 0;
}
