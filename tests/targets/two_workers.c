/* One thread computes and another sleeps, until a file appears. SIGUSR1 changes what the first
 * computes. It says what it read, and exits with 7. */
#include <pthread.h>
#include <signal.h>

#include "target.h"

static volatile sig_atomic_t switched;

static void note_signal(int number)
{
	switched = 1;
}

static NOINLINE void first_phase(void)
{
	spin_for(0.002);
	usleep(2000);
	KEEP_FRAME();
}

static NOINLINE void second_phase(void)
{
	spin_for(0.001);
	usleep(3000);
	KEEP_FRAME();
}

static void *doze(void *unused)
{
	prctl(PR_SET_NAME, "dozer\033[2J");
	sleep(LIFETIME_SECONDS);
	KEEP_FRAME();
	return NULL;
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, note_signal);
	pthread_t thread;
	pthread_create(&thread, NULL, doze, NULL);
	ready();
	char line[64];
	if (argc > 2)
		fprintf(stderr, "read: %s", fgets(line, sizeof line, stdin) ? line : "nothing\n");
	while (access(argv[1], F_OK))
		switched ? second_phase() : first_phase();
	puts("goodbye");
	return 7;
}
