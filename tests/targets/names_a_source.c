/* Says that its busy line is line 2 of the file SOURCE, as any program is free to.
 * Usage: names_a_source SECONDS [UID]. With a uid, it becomes that user a little into its run. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef SOURCE
#define SOURCE "elsewhere.c"
#endif
#ifndef ROUNDS
/* Many time slices long: on a busy machine, a shorter spin would mostly queue after its nap. */
#define ROUNDS 30000000
#endif

void spin(void);

static void spin_for(double seconds)
{
	for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;) {
		spin();
		usleep(1);
	}
}

int main(int argc, char **argv)
{
	puts("ready");
	fflush(stdout);
	if (argc > 2) {
		spin_for(0.1);
		if (setuid(atoi(argv[2])))
			return 1;
	}
	spin_for(atof(argv[1]));
	return 0;
}

/* clang-format off */
#line 1 SOURCE
__attribute__((noinline)) void spin(void)
{ for (volatile int i = 0; i < ROUNDS; i++) {} }
