/* Eight busy threads, and numbered real-time signals queued to them. A line on standard input ends
 * it, and it prints how many signals were sent and how many arrived exactly once. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "target.h"

enum { BUSY_THREADS = 8, MOST_SIGNALS = 1 << 24, BATCH = 16 };

static atomic_char arrivals[MOST_SIGNALS];
static atomic_int arrived, finished;
static int sent;

static void on_signal(int number, siginfo_t *info, void *context)
{
	arrivals[info->si_value.sival_int]++;
	arrived++;
}

static void *spin(void *unused)
{
	for (;;)
		spin_for(1);
	return unused;
}

static void *send_signals(void *unused)
{
	while (!finished && sent < MOST_SIGNALS) {
		sent += sigqueue(getpid(), SIGRTMIN, (union sigval){ .sival_int = sent }) == 0;
		if (sent % BATCH == 0)
			usleep(500);
	}
	return unused;
}

int main(int argc, char **argv)
{
	sigaction(SIGRTMIN,
		  &(struct sigaction){ .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO }, NULL);
	pthread_t thread;
	for (int i = 0; i < BUSY_THREADS; i++)
		pthread_create(&thread, NULL, spin, NULL);
	sigset_t numbered;
	sigemptyset(&numbered);
	sigaddset(&numbered, SIGRTMIN);
	pthread_sigmask(SIG_BLOCK, &numbered, NULL);
	pthread_create(&thread, NULL, send_signals, NULL);
	ready();
	if (argc > 1)
		alarm(atoi(argv[1]));

	getchar();
	finished = 1;
	pthread_join(thread, NULL);
	for (double deadline = seconds_now() + 10; arrived < sent && seconds_now() < deadline;)
		usleep(1000);
	int once = 0;
	for (int i = 0; i < sent; i++)
		once += arrivals[i] == 1;
	printf("%d %d\n", sent, once);
	return 0;
}
