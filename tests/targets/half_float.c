/* Waits beneath a call that has a float of two bytes in reach. */
#include "target.h"

typedef struct {
#ifdef __FLT16_MAX__ /* the linter's clang has none */
	_Float16 half;
#endif
	float single;
} Weights;

NOINLINE void hold(const Weights *weights)
{
	char byte;
	ready();
	exit(read(0, &byte, 1) + (int)weights->single < 0);
}

int main(void)
{
	hold(&(Weights){ .single = 1.5F });
}
