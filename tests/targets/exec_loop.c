/* exec_loop OTHER TIMES: works for 20 ms, then a second thread execs OTHER, which is this program
 * built with another name for WORK. */
#include <pthread.h>

#include "target.h"

#ifndef WORK
#define WORK work
#endif

static void *exec_soon(void *arguments)
{
	char **argv = arguments, left[16];
	usleep(20000);
	snprintf(left, sizeof left, "%d", atoi(argv[2]) - 1);
	execl(argv[1], argv[1], argv[0], left, NULL);
	abort();
}

NOINLINE static void WORK(void)
{
	spin_for(LIFETIME_SECONDS);
}

static void *also_work(void *unused)
{
	WORK();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc < 3 || atoi(argv[2]) == 0)
		return 0;
	pthread_create(&thread, NULL, also_work, NULL);
	pthread_create(&thread, NULL, exec_soon, argv);
	WORK();
	return 1;
}
