/* forbid ptrace|perf|affinity|getfd COMMAND...: runs a command under a seccomp filter. */
#include <string.h>

#include "seccomp.h"
#include "target.h"

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	int number = strcmp(argv[1], "ptrace") == 0  ? SYS_ptrace
		     : strcmp(argv[1], "perf") == 0  ? SYS_perf_event_open
		     : strcmp(argv[1], "getfd") == 0 ? SYS_pidfd_getfd
						     : SYS_sched_setaffinity;
	filter_call(number, SECCOMP_RET_ERRNO | EPERM);
	execvp(argv[2], argv + 2);
	return 127;
}
