/* Two versions of one program. With -DFAST, parse takes a fifth of the time, one checksum
 * replaces another, every line moves, and render is untouched. Its arguments are the number of
 * rounds, and optionally how many times longer each phase is. */
#include "target.h"

#ifdef FAST
#line 200
#define PARSE_MS 4
#define checksum table_checksum
#else
#define PARSE_MS 20
#define checksum bitwise_checksum
#endif

static double stretch = 1;

/* A phase sleeps until a fixed time, so a busy machine does not change its length. */
static void take_ms(int ms)
{
	static double deadline;
	deadline = (deadline ? deadline : seconds_now()) + stretch * ms / 1e3;
	struct timespec end = { (time_t)deadline,
				(long)((deadline - (double)(time_t)deadline) * 1e9) };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

static NOINLINE void parse(void)
{
	take_ms(PARSE_MS);
	KEEP_FRAME();
}

static NOINLINE void render(void)
{
	take_ms(8);
	KEEP_FRAME();
}

static NOINLINE void checksum(void)
{
	take_ms(7);
	KEEP_FRAME();
}

static NOINLINE void handle(void)
{
	parse();
	render();
	checksum();
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	ready();
	if (argc > 2)
		stretch = strtod(argv[2], NULL);
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--)
		handle();
	return 0;
}
