/* One call that is short enough to go through by single instructions. */
#include "target.h"

NOINLINE int sized_at_run_time(int size);
NOINLINE int outer(int size);

int sized_at_run_time(int size)
{
	volatile char bytes[size];
	bytes[0] = (char)getppid();
	return bytes[0];
}

int outer(int size)
{
	return size * sized_at_run_time(size) + size;
}

int main(int argc, char **argv)
{
	return outer(argc) == -1;
}
