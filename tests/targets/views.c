/* Four threads: one computes, one waits for a reply, one keeps house and one joins. With an
 * argument, that is the name of every thread. */
#include <pthread.h>
#include <sys/socket.h>

#include "target.h"

static NOINLINE void checksum(double seconds)
{
	spin_for(seconds);
}

static NOINLINE void encode(void)
{
	checksum(0.003); /* ENCODES */
	KEEP_FRAME();
}

static NOINLINE void verify(void)
{
	checksum(0.001); /* VERIFIES */
	KEEP_FRAME();
}

static void *compute(void *unused)
{
	for (;;) {
		encode();
		verify();
	}
	return NULL;
}

static void *fetch(void *unused)
{
	int ends[2];
	char reply;
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0)
		recv(ends[0], &reply, 1, 0);
	return NULL;
}

static void *keep_house(void *unused)
{
	for (;;)
		sleep(LIFETIME_SECONDS);
	return NULL;
}

int main(int argc, char **argv)
{
	void *(*const jobs[])(void *) = { compute, fetch, keep_house };
	const char *const names[] = { "compute", "fetch", "housekeeper" };
	pthread_t thread;
	for (int i = 0; i < 3; i++) {
		pthread_create(&thread, NULL, jobs[i], NULL);
		pthread_setname_np(thread, argc > 1 ? argv[1] : names[i]);
	}
	usleep(50000);
	ready();
	pthread_join(thread, NULL);
	return 0;
}
