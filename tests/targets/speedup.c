/* Two versions of one program. With -DFAST, parse takes a fifth of the time, one checksum
 * replaces another, every line moves, and render is untouched. */
#include "target.h"

#ifdef FAST
#line 200
#define PARSE_MS 4
#define checksum table_checksum
#else
#define PARSE_MS 20
#define checksum bitwise_checksum
#endif

/* Each phase ends at a fixed time, so a busy machine does not make the run longer. */
static double deadline;

static NOINLINE void parse(void)
{
	spin_until(deadline += PARSE_MS / 1e3);
}

static NOINLINE void render(void)
{
	spin_until(deadline += 8e-3);
}

static NOINLINE void checksum(void)
{
	spin_until(deadline += 7e-3);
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
	deadline = seconds_now();
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--)
		handle();
	return 0;
}
