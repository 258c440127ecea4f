/*
 * floor: the shortest stop that ptrace allows, as a yardstick for stallmeter.
 *
 *   cc -D_GNU_SOURCE -O2 floor.c -o floor
 *   floor TID COUNT INTERVAL_US
 *
 * Interrupts one thread, reads its registers and lets it go: no stack, no unwinding.
 */
#include <elf.h>
#include <err.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: floor TID COUNT INTERVAL_US");
	pid_t tid = atoi(argv[1]);
	if (ptrace(PTRACE_SEIZE, tid, 0, 0))
		err(1, "seize %d", tid);
	for (int left = atoi(argv[2]); left > 0; left--) {
		usleep((useconds_t)atoi(argv[3]));
		struct user_regs_struct regs;
		struct iovec into = { &regs, sizeof regs };
		int status;
		if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) || waitpid(tid, &status, __WALL) != tid ||
		    ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &into))
			err(1, "stop %d", tid);
		long pending = status >> 16 ? 0 : WSTOPSIG(status);
		ptrace(PTRACE_CONT, tid, 0, pending);
	}
	return 0;
}
