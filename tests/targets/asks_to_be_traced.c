/* asks_to_be_traced SECONDS: starts children that ask to be traced, as a debugger's do, and then
 * computes for as long itself. It prints JSON. */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "target.h"

static NOINLINE void computing_briefly(void)
{
	spin_for(0.002 * STRETCH);
}

static NOINLINE void computing_at_length(double seconds)
{
	spin_for(seconds);
}

int main(int argc, char **argv)
{
	long rounds = 0, failures = 0;
	for (double end = seconds_now() + atof(argv[1]); seconds_now() < end; rounds++) {
		int status;
		if (fork() == 0) {
			computing_briefly();
			_exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0);
		}
		failures += wait(&status) < 0 || status != 0;
	}
	computing_at_length(atof(argv[1]));
	printf("{\"rounds\": %ld, \"failures\": %ld}\n", rounds, failures);
	return 0;
}
