/*
 * chatty: a request loop that makes a short system call every few microseconds, as servers
 * do, and that times its own phases. A profile of it should agree with what it prints.
 *
 *   cc -D_GNU_SOURCE -O2 -g chatty.c -o chatty
 *   chatty SECONDS [ROUNDS_PER_NAP]
 *
 * With ROUNDS_PER_NAP it also blocks briefly that often, like a server between requests.
 * Prints "ready", and at the end (or on SIGTERM) each phase's share of the time as JSON.
 * Rounds that were held up, by a profiler or by other load, are left out of the shares; a second
 * line has the shares with them, which is the truth on a busy machine.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../targets/assembly.h"

enum {
	PARSE_TICKS = 6000,
	COMPUTE_TICKS = 12000,
	LONGEST_STEP_TICKS = 500,
	HELD_UP_TICKS = 30000,
	OVERSLEPT_TICKS = 2000000
};

static volatile sig_atomic_t finished;

static void on_signal(int signo)
{
	finished = signo;
}

/* An interrupt does none of the work. If it did, each would end its phase, and so set the loop in
 * step with a steady timer. */
static inline __attribute__((always_inline)) void burn(uint64_t ticks)
{
	for (uint64_t done = 0, last = read_cycles(), now; done < ticks; last = now) {
		now = read_cycles();
		done += now - last < LONGEST_STEP_TICKS ? now - last : LONGEST_STEP_TICKS;
	}
}

__attribute__((noinline)) static void parse(void)
{
	burn(PARSE_TICKS);
}

__attribute__((noinline)) static void compute(void)
{
	burn(COMPUTE_TICKS);
}

__attribute__((noinline)) static void reply(int fd)
{
	if (write(fd, "ok", 2) != 2)
		abort();
}

__attribute__((noinline)) static void nap(void)
{
	if (usleep(50) && !finished)
		abort();
}

enum { PARSE, COMPUTE, REPLY, NAP, PHASES };

static void print_shares(const double *ticks)
{
	double total = ticks[PARSE] + ticks[COMPUTE] + ticks[REPLY] + ticks[NAP];
	printf("{\"parse\": %.3f, \"compute\": %.3f, \"reply\": %.3f, \"nap\": %.3f}\n",
	       ticks[PARSE] / total, ticks[COMPUTE] / total, ticks[REPLY] / total,
	       ticks[NAP] / total);
}

static void add_round(double *ticks, uint64_t start, uint64_t parsed, uint64_t computed,
		      uint64_t replied)
{
	ticks[PARSE] += (double)(parsed - start);
	ticks[COMPUTE] += (double)(computed - parsed);
	ticks[REPLY] += (double)(replied - computed);
}

int main(int argc, char **argv)
{
	int fd = open("/dev/null", O_WRONLY);
	signal(SIGTERM, on_signal);
	signal(SIGALRM, on_signal);
	alarm(argc > 1 ? (unsigned)atoi(argv[1]) : 5);
	puts("ready");
	fflush(stdout);

	int rounds_per_nap = argc > 2 ? atoi(argv[2]) : 0, rounds = 0;
	double undisturbed[PHASES] = { 0 }, all[PHASES] = { 0 };
	for (uint64_t start = read_cycles(); !finished;) {
		parse();
		uint64_t parsed = read_cycles();
		compute();
		uint64_t computed = read_cycles();
		reply(fd);
		uint64_t replied = read_cycles();
		add_round(all, start, parsed, computed, replied);
		if (replied - start < HELD_UP_TICKS)
			add_round(undisturbed, start, parsed, computed, replied);
		start = replied;
		if (rounds_per_nap && ++rounds % rounds_per_nap == 0) {
			nap();
			start = read_cycles();
			all[NAP] += (double)(start - replied);
			if (start - replied < OVERSLEPT_TICKS)
				undisturbed[NAP] += (double)(start - replied);
		}
	}
	print_shares(undisturbed);
	print_shares(all);
	return 0;
}
