/* Functions that are hard to see the end of. The argument picks a scene, in which the function of
 * that name is called; the program prints how long each outermost call took, as its caller saw. */
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/sdt.h>

#include "assembly.h"
#include "target.h"

#define WHOLE __attribute__((noinline, used, visibility("default")))
#define TIMED(call)                                                                                \
	do {                                                                                       \
		double began = seconds_now();                                                      \
		call;                                                                              \
		printf("took %.9f\n", seconds_now() - began);                                      \
		outside();                                                                         \
	} while (0)
#define SIX_TIMES(each) each(0) each(1) each(2) each(3) each(4) each(5)

enum { ROUNDS = 12, NAP_US = 4000 };

static volatile int zero;
static jmp_buf escape;

static NOINLINE void inside(void)
{
	usleep(NAP_US);
	KEEP_FRAME();
}

static NOINLINE void outside(void)
{
	usleep(NAP_US);
	KEEP_FRAME();
}

/* Sleeps on the way out, so that a window that ends at an inner return is too short. */
WHOLE void recursive(int depth)
{
	if (depth)
		recursive(depth - 1);
	if (depth == 5 + zero)
		inside();
	KEEP_FRAME();
}

WHOLE void tail_calls_library(int unused)
{
	usleep(NAP_US + zero);
}

WHOLE void tail_calls_neighbour(int unused)
{
	zero = 0;
	inside();
}

void six_returns(int which);
void loops_to_entry(int times);
#define FUNCTION(name, code)                                                                       \
	__asm__(".text; .type " #name ", @function; " #name ": .cfi_startproc\n" code              \
		".cfi_endproc; .size " #name ", . - " #name)
FUNCTION(six_returns, CALL_KEEPING_ARGUMENT(nap) SIX_TIMES(RETURN_AT) TRAP);
FUNCTION(loops_to_entry, CALL_KEEPING_ARGUMENT(nap) COUNT_DOWN_TO(loops_to_entry) "ret\n");

WHOLE void nap(void)
{
	inside();
	KEEP_FRAME();
}

WHOLE void jumps_out(int does)
{
	inside();
	if (does)
		longjmp(escape, 1);
}

WHOLE void sometimes_slow(int round)
{
	if (round % 4 == 3)
		for (int i = 0; i < 40; i++)
			inside();
}

WHOLE void tick(void)
{
	KEEP_FRAME();
}

WHOLE void tock(void)
{
	zero = 0;
}

__attribute__((always_inline, used)) static inline void also_inlined(void)
{
	zero = 0;
}

static NOINLINE void deeper(void)
{
	TIMED(jumps_out(0));
}

static NOINLINE void jump_then_call_from_deeper(void)
{
	if (!setjmp(escape))
		jumps_out(1);
	deeper();
	KEEP_FRAME();
}

static void *recurse_in_thread(void *unused)
{
	TIMED(recursive(5));
	return NULL;
}

static void recurse_in_threads(void)
{
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, recurse_in_thread, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

#define CALL_SIX_RETURNS(n) TIMED(six_returns(n));
#define PROBE_SITE(n)                                                                              \
	DTRACE_PROBE(calls, many__sites);                                                          \
	inside();                                                                                  \
	tock();

static NOINLINE void play(const char *scene, int round)
{
	void (*volatile by_pointer)(int) = tail_calls_library;
	if (!strcmp(scene, "recursive"))
		TIMED(recursive(5));
	else if (!strcmp(scene, "threads"))
		recurse_in_threads();
	else if (!strcmp(scene, "tail_calls_library"))
		TIMED(tail_calls_library(0));
	else if (!strcmp(scene, "tail_calls_neighbour"))
		TIMED(tail_calls_neighbour(0));
	else if (!strcmp(scene, "pointer"))
		TIMED(by_pointer(0));
	else if (!strcmp(scene, "loops_to_entry"))
		TIMED(loops_to_entry(3));
	else if (!strcmp(scene, "jumps_out"))
		jump_then_call_from_deeper();
	else if (!strcmp(scene, "sometimes_slow"))
		TIMED(sometimes_slow(round));
#ifdef SIX_CALLERS
	else if (round % 3 == 0 && !strcmp(scene, "six_returns")) {
		SIX_TIMES(CALL_SIX_RETURNS)
	}
#else
	else if (!strcmp(scene, "six_returns"))
		TIMED(six_returns(round % 6));
#endif
	else if (round < 2 && !strcmp(scene, "many_sites")) {
		SIX_TIMES(PROBE_SITE)
	} else if (!strcmp(scene, "overlap")) {
		also_inlined();
		tick();
		outside();
		TIMED(tick(); inside(); tock());
	}
}

/* Far more edges than a ring holds, while the test keeps the profiler from reading them. */
static void flood(int pairs)
{
	tick();
	inside();
	tock();
	printf("%d\n", getpid());
	fflush(stdout);
	getchar();
	for (int i = 0; i < pairs; i++) {
		tick();
		tock();
	}
	tick();
	tock();
	puts("flooded");
	fflush(stdout);
	getchar();
	usleep(500000);
	tock();
}

/* Each thread starts its successor. */
static void *relay(void *unused)
{
	tick();
	inside();
	tock();
	pthread_t next;
	if (pthread_create(&next, NULL, relay, NULL))
		abort();
	pthread_detach(next);
	return NULL;
}

static void run_relays(void)
{
	pthread_t thread;
	for (int i = 0; i < 20; i++)
		if (pthread_create(&thread, NULL, relay, NULL) == 0)
			usleep(NAP_US / 20);
	ready();
	pause();
}

static void *play_rounds(void *scene)
{
	for (int round = 0; round < ROUNDS; round++)
		play(scene, round);
	return NULL;
}

int main(int argc, char **argv)
{
	alarm(LIFETIME_SECONDS);
	if (!strcmp(argv[1], "relay"))
		run_relays();
	if (!strcmp(argv[1], "flood"))
		flood(atoi(argv[2]));
	pthread_t thread;
	if (argc > 2)
		return pthread_create(&thread, NULL, play_rounds, argv[1]) ||
		       pthread_join(thread, NULL);
	play_rounds(argv[1]);
	return 0;
}
