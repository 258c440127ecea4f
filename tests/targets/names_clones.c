/* Spins below the copies and pieces that GCC makes of functions, and below an alias. */
#include "target.h"

static volatile int spinning = 1, rarely = 1, sink;

static NOINLINE void internal_name(void)
{
	while (spinning) /* SPINS */
		;
}
void public_name(void) __attribute__((alias("internal_name")));

static NOINLINE __attribute__((cold)) void complain(void)
{
	public_name();
	KEEP_FRAME();
}

NOINLINE void with_cold_path(void)
{
	if (rarely) {
		complain(); /* CALLS_FROM_COLD */
		sink = 1;
	}
	sink = 2;
}

/* GCC keeps the test where it is called, and makes a function of the rest. */
void with_early_exit(int rounds);
void with_early_exit(int rounds)
{
	if (!rarely)
		return;
	for (int i = 0; i < rounds; i++) {
		with_cold_path();
		printf("%d %d %d\n", sink, rounds, i);
		printf("%d %d %d\n", rounds, sink, i);
		printf("%d %d %d\n", i, rounds, sink);
	}
}

static NOINLINE void with_constant(int rounds)
{
	for (int i = 0; i < rounds; i++)
		with_early_exit(sink + 1);
}

struct Pair {
	int used, unused;
};

static NOINLINE void with_one_field(const struct Pair *pair)
{
	int used = pair->used;
	with_constant(1000);
	sink = used;
}

int main(int argc, char **argv)
{
	struct Pair pair = { argc, 0 };
	ready();
	with_one_field(&pair);
	return 0;
}
