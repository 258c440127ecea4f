/* workers SCENE: pools whose workers wait, some for work and some in the middle of it. */
#include <pthread.h>
#include <sys/select.h>

#include "channels.h"

enum { WORKERS = 4 };

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static Listener listener;

static NOINLINE void wait_latch(void)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&mutex);
	pthread_cond_wait(&never, &mutex);
	KEEP_FRAME();
}

static NOINLINE void next_job(bool has_one)
{
	if (!has_one)
		wait_latch();
	KEEP_FRAME();
}

static NOINLINE void lock_row(void)
{
	wait_latch(); /* ROW */
	KEEP_FRAME();
}

static NOINLINE void update(void)
{
	lock_row();
	KEEP_FRAME();
}

static void *work(void *has_job)
{
	for (;;) {
		next_job(has_job);
		update();
	}
	return NULL;
}

static void *keep_house(void *unused)
{
	wait_latch();
	KEEP_FRAME();
	return unused;
}

static void *take_turns(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&turn);
		int fd = accept(listener.fd, NULL, NULL);
		pthread_mutex_unlock(&turn);
		close(fd);
	}
	return unused;
}

static void *serve_client(void *unused)
{
	connect_to(&listener);
	receive_byte(accept(listener.fd, NULL, NULL));
	return unused;
}

static NOINLINE void await_connection(int lifeline)
{
	fd_set set;
	FD_ZERO(&set);
	FD_SET(listener.fd, &set);
	FD_SET(lifeline, &set);
	select(FD_SETSIZE, &set, NULL, NULL, NULL);
	KEEP_FRAME();
}

static NOINLINE void compute(void)
{
	spin_for(LIFETIME_SECONDS);
}

static void fork_in_handler(int number)
{
	if (!fork_as("helper"))
		compute();
	KEEP_FRAME();
}

static void start_threads(void *(*function)(void *), int busy)
{
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&(pthread_t){ 0 }, NULL, function, i < busy ? "" : NULL);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	int lifeline[2];
	CHECK(pipe(lifeline));
	listener = listen_by("tcp");
	if (!strcmp(scene, "row_lock") || !strcmp(scene, "no_jobs")) {
		start_threads(work, strcmp(scene, "row_lock") ? 0 : WORKERS - 1);
		pthread_create(&(pthread_t){ 0 }, NULL, keep_house, NULL);
	}
	if (!strcmp(scene, "turns"))
		start_threads(take_turns, 0);
	if (!strcmp(scene, "quiet_clients"))
		start_threads(serve_client, 0);
	for (int i = 0; !strcmp(scene, "preforked") && i < WORKERS; i++)
		if (!fork_as("worker"))
			i ? await_connection(lifeline[0]) : compute();
	if (strstr(scene, "forks_in_handler")) {
		signal(SIGUSR1, fork_in_handler);
		if (!fork_as("signaller")) {
			usleep(50000);
			_exit(kill(getppid(), SIGUSR1));
		}
	}
	ready();
	/* Unlike a select, the kernel sets this up to be made again before the handler runs. */
	if (!strcmp(scene, "reads_and_forks_in_handler"))
		receive_byte(lifeline[0]);
	for (;;)
		await_connection(lifeline[0]);
}
