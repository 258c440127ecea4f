/* One steady thread, and one that makes threads of 100 us and children that exit at once. */
#include <pthread.h>
#include <sys/wait.h>

#include "target.h"

static void *brief(void *unused)
{
	spin_for(100e-6);
	return unused;
}

static void *churn(void *unused)
{
	for (;;) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, brief, NULL) == 0)
			pthread_join(thread, NULL);
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
	return unused;
}

NOINLINE static void steady(void)
{
	spin_for(LIFETIME_SECONDS);
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, churn, NULL);
	ready();
	steady();
	return 0;
}
