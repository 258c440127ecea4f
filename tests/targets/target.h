/* Shared by the programs that the tests profile. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
/* After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* A row of a table of named functions. */
#define SCENE(name)                                                                                \
	{                                                                                          \
#name, name                                                                        \
	}

/* Of short phases, for a machine that is far slower than usual. */
#ifndef STRETCH
#define STRETCH 1
#endif

enum { LIFETIME_SECONDS = 100 };

/* Tells the test that sampling can begin, and makes sure that the program ends by itself. */
static inline void ready(void)
{
	alarm(LIFETIME_SECONDS);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for systems with Yama */
	puts("ready");
	fflush(stdout);
}

static inline bool is_in_tracing_stop(pid_t pid)
{
	char path[64], state = 0;
	snprintf(path, sizeof path, "/proc/%d/stat", pid);
	FILE *stat = fopen(path, "r");
	if (!stat)
		return false;
	bool is_stopped = fscanf(stat, "%*d %*s %c", &state) == 1 && state == 't';
	fclose(stat);
	return is_stopped;
}

static inline double seconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin_until(double deadline)
{
	while (seconds_now() < deadline)
		for (volatile int i = 0; i < 500; i++)
			;
}

static inline __attribute__((always_inline)) void spin_for(double seconds)
{
	spin_until(seconds_now() + seconds);
}
