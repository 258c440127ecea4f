/* forbid ptrace|perf|affinity COMMAND...: runs a command under a seccomp filter. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>

#include "target.h"

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	int number = strcmp(argv[1], "ptrace") == 0 ? SYS_ptrace
		     : strcmp(argv[1], "perf") == 0 ? SYS_perf_event_open
						    : SYS_sched_setaffinity;
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter }) == 0)
		execvp(argv[2], argv + 2);
	return 127;
}
