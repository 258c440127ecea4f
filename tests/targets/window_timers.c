/* 100 timers, of which every tenth fires after a sleep and the rest are cancelled after some work.
 * Each edge is both a function and a probe. The argument says where and how often they run. */
#ifdef SEMAPHORES
#define _SDT_HAS_SEMAPHORES 1
#endif
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>

#include "target.h"

#define SEMAPHORE __attribute__((section(".probes"), used)) volatile unsigned short
/* Start-up code refers to the end of .data, which can be the address of the first. */
SEMAPHORE first_spare, timers_timer__set_semaphore, timers_timer__fire_semaphore,
	timers_timer__cancel_semaphore, last_spare;

#ifdef GUARDED
#define PROBE(name, id)                                                                            \
	if (timers_##name##_semaphore)                                                             \
	DTRACE_PROBE1(timers, name, id)
#else
#define PROBE(name, id) DTRACE_PROBE1(timers, name, id)
#endif

enum { TIMERS = 100, CROWD = 200, RIVALS = 4 };

static NOINLINE void timer_set(int id)
{
	PROBE(timer__set, id);
}

static NOINLINE void timer_fire(int id)
{
	PROBE(timer__fire, id);
}

static NOINLINE void timer_cancel(int id)
{
	PROBE(timer__cancel, id);
}

static NOINLINE void wait_for_timer(void)
{
	usleep(20000); /* SLEEPS */
	KEEP_FRAME();
}

static NOINLINE void cancelled_work(void)
{
	spin_for(0.001);
}

static NOINLINE void work_between(void)
{
	spin_for(0.0003);
}

static void *fire(void *unused)
{
	wait_for_timer();
	timer_fire(0);
	return NULL;
}

static void in_new_thread(void *(*function)(void *))
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, function, NULL) || pthread_join(thread, NULL))
		abort();
}

static bool fires_elsewhere;

static void *run_timers(void *unused)
{
	for (int id = 0; id < TIMERS; id++) {
		timer_set(id);
		if (id % 10 != 9) {
			cancelled_work();
			timer_cancel(id);
		} else if (fires_elsewhere) {
			in_new_thread(fire);
		} else {
			fire(NULL);
		}
		work_between();
	}
	return NULL;
}

static void *run_for_ever(void *unused)
{
	for (;;)
		run_timers(NULL);
}

static NOINLINE void work_inside(void)
{
	usleep(100);
	spin_for(0.0002);
}

static void *run_brief_windows(void *unused)
{
	for (;;) {
		timer_set(0);
		work_inside();
		timer_fire(0);
		work_between();
	}
}

static void run_rivals(void)
{
	pthread_t thread;
	for (int i = 0; i < RIVALS; i++)
		pthread_create(&thread, NULL, run_brief_windows, NULL);
	ready();
	pause();
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

static void serve_in_a_crowd(void)
{
	pthread_t thread;
	for (int i = 0; i < CROWD; i++)
		pthread_create(&thread, NULL, i == CROWD / 2 ? run_for_ever : idle, NULL);
	ready();
	pthread_exit(NULL);
}

static void in_child(char **exec_argv)
{
	int status;
	pid_t child = fork();
	if (!child && exec_argv)
		_exit(execv(exec_argv[0], exec_argv));
	if (!child)
		_exit(run_timers(NULL) != NULL);
	if (child < 0 || wait(&status) != child || status)
		abort();
}

/* Answers each line with the number of listeners, to show that it is alive. */
static void serve(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, run_for_ever, NULL);
	ready();
	while (getchar() != EOF) {
		in_child((char *[]){ "/bin/true", NULL });
#ifdef GUARDED
		printf("%d", timers_timer__set_semaphore);
#endif
		puts("");
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	alarm(LIFETIME_SECONDS);
	fires_elsewhere = !strcmp(mode, "elsewhere");
	if (!strcmp(mode, "thread"))
		in_new_thread(run_timers);
	else if (!strcmp(mode, "fork"))
		in_child(NULL);
	else if (!strcmp(mode, "spawn"))
		in_child((char *[]){ argv[0], NULL });
	else if (!strcmp(mode, "crowd"))
		serve_in_a_crowd();
	else if (!strcmp(mode, "rivals"))
		run_rivals();
	else if (!strcmp(mode, "serve"))
		serve();
	else
		run_timers(NULL);
	puts("finished");
	return 0;
}
