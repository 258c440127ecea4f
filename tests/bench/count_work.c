/* Ordinary branchy code to count: it hashes numbers into a table, as many as its argument says. */
#include <stdlib.h>

enum { SLOTS = 1021 };

static unsigned table[SLOTS];

__attribute__((noinline)) void work_insert(unsigned key)
{
	unsigned slot = key * 2654435761u % SLOTS;
	for (int tries = 0; tries < 3 && table[slot] && table[slot] != key; tries++)
		slot = (slot + 1) % SLOTS;
	table[slot] = key & 1 ? key : 0;
}

__attribute__((noinline)) void work(long rounds)
{
	for (unsigned key = 1; rounds--; key = key * 1103515245 + 12345)
		work_insert(key >> 8);
}

int main(int argc, char **argv)
{
	work(atol(argv[1]));
	return 0;
}
