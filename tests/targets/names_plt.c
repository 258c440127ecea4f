/* Spins in the PLT stub of getppid, having pointed the stub's jump at the stub itself.
 * Link with -z norelro. */
#include <stdint.h>
#include <string.h>

#include "target.h"

int main(void)
{
	char *stub;
	__asm__("lea getppid@PLT(%%rip), %0" : "=r"(stub));
	char *jump = memmem(stub, 16, "\xff\x25", 2);
	int32_t distance;
	memcpy(&distance, jump + 2, sizeof distance);
	memcpy(jump + 2 + sizeof distance + distance, &stub, sizeof stub);
	ready();
	getppid(); /* CALLS_STUB */
	return 0;
}
