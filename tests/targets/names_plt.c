/* Spins in the PLT stub of getppid, having pointed the stub's jump at the stub itself.
 * Link with -z norelro. */
#include <stdint.h>
#include <string.h>

#include "assembly.h"
#include "target.h"

int main(void)
{
	char *stub;
	FIND_STUB(getppid, stub);
	point_stub_at_itself(stub);
	ready();
	getppid(); /* CALLS_STUB */
	return 0;
}
