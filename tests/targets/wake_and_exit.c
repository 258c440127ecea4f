/* Goes from a sleep to being a zombie in as few steps as can be. */
#include "target.h"

int main(void)
{
	ready();
	sleep(1);
	_exit(0);
}
