/* Optimised code whose counts do not depend on timing: a jump table, recursion, computed gotos,
 * tail calls and a cold part, in two threads. */
#include <pthread.h>
#include <string.h>

#include "target.h"

static volatile long sink;

NOINLINE long work_switch(int kind, long value)
{
	switch (kind % 9) {
	case 0:
		value += sink * 0;
		/* fall through */
	case 1:
		value *= 3;
		break;
	case 2:
		value ^= 0x55;
		break;
	case 3:
		value -= 7;
		/* fall through */
	case 4:
		value >>= 1;
		break;
	case 5:
		value = value % 11 + 2;
		break;
	case 6:
		return -value;
	default:
		value |= 8;
	}
	return value & 0xffff;
}

NOINLINE long work_recursion(int depth)
{
	if (depth < 2)
		return depth;
	long sum = work_recursion(depth - 1) + work_recursion(depth - 2);
	KEEP_FRAME();
	return sum;
}

NOINLINE long work_interpreter(const unsigned char *code)
{
	static const void *const operations[] = { &&stop, &&add, &&twice };
	long value = 0;
	goto *operations[*code++];
add:
	value += 5;
	goto *operations[*code++];
twice:
	value *= 2;
	goto *operations[*code++];
stop:
	return value;
}

NOINLINE __attribute__((cold)) void complain(long value)
{
	sink = value;
}

NOINLINE long work_rarely(long value)
{
	if (value % 50 == 0) {
		complain(value);
		value += 3;
	}
	sink = value;
	return work_switch((int)value, value);
}

NOINLINE void *work_thread(void *rounds)
{
	long (*volatile indirect)(long) = work_rarely;
	long total = 0;
	for (int i = 0; i < (long)rounds; i++)
		total += work_switch(i, total) + indirect(i);
	total += work_recursion(12) + work_interpreter((const unsigned char[]){ 1, 2, 2, 1, 2, 0 });
	return (void *)total;
}

int main(int argc, char **argv)
{
	alarm(LIFETIME_SECONDS);
	long rounds = argc > 1 ? atol(argv[1]) : 300;
	pthread_t other;
	pthread_create(&other, NULL, work_thread, (void *)(rounds + 1));
	void *mine = work_thread((void *)rounds), *theirs;
	pthread_join(other, &theirs);
	printf("%ld %ld\n", (long)mine, (long)theirs);
	return 0;
}
