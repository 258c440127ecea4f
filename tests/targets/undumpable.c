/* Shuts out debuggers, as programs that hold keys do. */
#include "target.h"

int main(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	ready();
	pause();
	return 0;
}
